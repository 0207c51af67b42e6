"""The front end for a sensor that reports fingertips."""

from rfinput.contracts import FrontEnd
from rfinput.observations import Observation
from rfinput.samples import Contacts, Kind, Sample
from rfinput.settings import Settings
from rfinput_recognizers.dsp.contact_hold import ContactHold
from rfinput_recognizers.front_ends.contact_features import ContactFeatures


class ContactsFrontEnd(FrontEnd):
    kind = Kind.CONTACTS
    gives_contacts = True
    sees_still_hand = True

    def __init__(self, settings: Settings, *, with_features: bool) -> None:
        self._hold = ContactHold()
        self._features = ContactFeatures() if with_features else None

    def observe(self, sample: Sample) -> Observation:
        measured_contacts = sample.contacts if isinstance(sample, Contacts) else ()
        contacts = self._hold.update(sample.t, measured_contacts)
        features = self._features.extract_features(sample.t, contacts) if self._features and measured_contacts else None
        return Observation(sample.t, contacts, fresh=bool(measured_contacts), features=features)
