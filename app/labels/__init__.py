"""A label's way through: handing out a case, recording the label, and the case's value."""
