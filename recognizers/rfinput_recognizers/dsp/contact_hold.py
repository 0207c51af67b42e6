"""Bridges dropouts by holding each contact at its last measured position for `CONTACT_LIFETIME_S`."""

from collections.abc import Iterable

from rfinput.samples import CONTACT_LIFETIME_S, Contact


class ContactHold:
    def __init__(self) -> None:
        self._last_measurements: dict[int, tuple[float, Contact]] = {}
        self.contacts: tuple[Contact, ...] = ()
        """The measured and the held contacts, sorted by id."""

    def update(self, t: float, measured_contacts: Iterable[Contact]) -> tuple[Contact, ...]:
        for contact in measured_contacts:
            self._last_measurements[contact.id] = (t, contact)
        self._last_measurements = {
            id: measurement
            for id, measurement in self._last_measurements.items()
            if t - measurement[0] < CONTACT_LIFETIME_S
        }
        self.contacts = tuple(sorted(contact for _, contact in self._last_measurements.values()))
        return self.contacts
