"""The system under test: it sends a customer's message to a team. Replace it with your own."""

TEAMS = {
    "billing": ("invoice", "charge", "refund", "card", "price"),
    "delivery": ("parcel", "deliver", "courier", "tracking", "arrive"),
    "account": ("password", "sign in", "email address", "account"),
}


def answer(message: str) -> str:
    for team, words in TEAMS.items():
        if any(word in message.lower() for word in words):
            return team
    return "other"
