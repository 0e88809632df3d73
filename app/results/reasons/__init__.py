"""Why answers fail: the reasons given for failed cases, and their shares of the suite."""
