"""The sparse-coding engine. It does not depend on audio. Samples and atoms are both rows."""
