"""The methods that SSN_GATNE-T is compared with."""
