"""The accuracy of enrolled gestures on real recordings."""

from tests.support import template_people


def main() -> None:
    for data_set in template_people.DATA_SETS:
        print(f"{data_set:10} {template_people.evaluate_ranking(data_set)}", flush=True)
    for data_set in template_people.STREAM_DATA_SETS:
        print(f"{data_set:10} joined: {template_people.evaluate_streams(data_set)}", flush=True)


if __name__ == "__main__":
    main()
