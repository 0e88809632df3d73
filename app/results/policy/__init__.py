"""The rules that a release must meet, and each project's saved versions of them."""
