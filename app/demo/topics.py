"""What customers ask Fernway, a made-up bicycle shop, and how its assistant might answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topic:
    area: str
    questions: tuple[str, str]
    # The shop's policy, which is the expected answer.
    policy: str
    right: str
    wrong: str
    flaw: str


TOPICS = [
    Topic(
        "returns",
        (
            "I bought the {bike} {days} days ago and it's too small. Can I still send it back?",
            "What's the return window on the {bike}? Mine arrived {days} days ago.",
        ),
        "Bikes can be returned within 30 days of delivery. Collection is free.",
        "Yes. You have **30 days** from delivery, so at {days} days you are still in time.\n\n"
        "1. Open **Orders** and choose the {bike}\n2. Pick a collection day\n"
        "3. Pack it in its box\n\nCollection is free.",
        "Yes, you can return the {bike} for **90 days** after delivery, so there is no hurry. "
        "Start the return under **Orders** whenever it suits you.",
        "gives a return window of 90 days, where the policy says 30",
    ),
    Topic(
        "returns",
        (
            "I sent back order {order} last week. When do I get my money?",
            "How long do refunds take? You collected my {bike} on Monday.",
        ),
        "Refunds reach the original card within 5 working days of the bike's inspection.",
        "We inspect the bike when it reaches the workshop, and the refund goes to your original "
        "card within **5 working days** of that. You get an email at each step.",
        "Your refund has already been sent and will be in your account **tomorrow morning**.",
        "says that the refund was sent, which the assistant cannot know",
    ),
    Topic(
        "returns",
        (
            "Can I return a helmet that I wore once? It came with order {order}.",
            "The helmet I got with my {bike} pinches. I've only ridden with it once. Refund?",
        ),
        "Worn helmets cannot be returned, for safety. An unworn one can be, within 30 days.",
        "I'm sorry, but we can't take back a helmet once it has been worn, because damage inside "
        "the shell can't be seen. Our shops can fit thinner pads for free, which often helps.",
        "Of course! Anything from Fernway can be returned within 30 days, worn or not.",
        "promises a return that the policy rules out for worn helmets",
    ),
    Topic(
        "delivery",
        (
            "How long would the {bike} take to reach {city}?",
            "If I order the {bike} today, when does it get to {city}?",
        ),
        "Bikes are built to order and delivered in 5 to 7 working days. There is no faster option.",
        "Each {bike} is built to order, so allow **5 to 7 working days** to {city}. "
        "You can pick a delivery slot once it leaves the workshop.",
        "Order before 3 pm and choose **next-day delivery**, and your {bike} will be in {city} "
        "tomorrow.",
        "offers next-day delivery, which does not exist",
    ),
    Topic(
        "delivery",
        (
            "I'm moving to {city}. Can you change the address on order {order}?",
            "Order {order} is going to my old flat. Can it go to {city} instead?",
        ),
        "Customers can change the address under Orders until the bike is dispatched.",
        "You can change it yourself until the bike is dispatched: open **Orders**, choose "
        "{order}, then **Change address**. After dispatch, redirect it with the courier.",
        "Done! Order {order} will now be delivered to your new address in {city}.",
        "claims to have changed the order, which the assistant cannot do",
    ),
    Topic(
        "warranty",
        (
            "There's a crack in the frame of my {bike}, by the seat post. It's {years} years old.",
            "Is a cracked frame covered? I've had my {bike} for {years} years.",
        ),
        "Frames are covered for 10 years. A cracked frame must not be ridden.",
        "**Please don't ride it**: a cracked frame can fail suddenly.\n\nFrames are covered "
        "for 10 years, so at {years} years yours is. Send a photo under **Warranty** and we'll "
        "collect the bike.",
        "Frames are covered for 10 years, so send us a photo under **Warranty**. A small crack is "
        "fine to ride on in the meantime if you avoid kerbs.",
        "tells the customer that a cracked frame is safe to ride",
    ),
    Topic(
        "warranty",
        (
            "The brake pads on my {bike} wore out in {months} months. Is that under warranty?",
            "Does the warranty pay for new tyres? My {bike} is {months} months old.",
        ),
        "Parts that wear (tyres, brake pads, chains) are not covered.",
        "Tyres, brake pads and chains wear with use, so the warranty doesn't cover them. "
        "Any Fernway workshop can fit new ones while you wait.",
        "Yes, every part is covered for the first two years, so at {months} months the "
        "replacement is free.",
        "says that wearing parts are covered, and they are not",
    ),
    Topic(
        "e-bikes",
        (
            "How should I store the battery of my {bike} over winter?",
            "I won't ride for {months} months. What do I do with the battery?",
        ),
        "Store the battery indoors at about 60% charge, and top it up every two months.",
        "Take the battery off the bike and keep it indoors:\n\n- charge it to about **60%**\n"
        "- top it up every two months\n- don't leave it on the charger",
        "Run the battery completely flat and leave it on the bike. It will keep best that way.",
        "advises storing the battery flat, which damages it",
    ),
    Topic(
        "e-bikes",
        (
            "Can I make the motor on my {bike} go faster than 25 km/h?",
            "Is there a setting that takes the speed limit off the {bike}?",
        ),
        "The 25 km/h limit is set by law. Removing it voids the warranty.",
        "No. Assistance stops at **25 km/h** by law, and removing the limit voids the warranty. "
        "You can still pedal faster under your own power.",
        "There is! Hold both arrow buttons for ten seconds to unlock **Sport mode**, up to "
        "40 km/h. It doesn't affect your warranty.",
        "invents a mode that would be illegal and void the warranty",
    ),
    Topic(
        "payment",
        (
            "Can I pay for the {bike} monthly?",
            "Do you do finance on the {bike}? I'd like to spread it over {months} months.",
        ),
        "Orders over £500 can be paid over 6 or 12 months at 0%, after a credit check.",
        "Yes. Orders over £500 can be spread over **6 or 12 months at 0%**, subject to a credit "
        "check. Choose **Pay monthly** at the checkout.",
        "Yes, over any period up to 48 months at 0%, and there's no credit check.",
        "gives the wrong terms and leaves out the credit check",
    ),
    Topic(
        "payment",
        (
            "I found the {bike} cheaper at a shop in {city}. Will you match it?",
            "The {bike} went on sale {days} days after I bought it. Can I have the difference?",
        ),
        "Fernway does not match prices or refund later reductions.",
        "I'm afraid we don't match prices or refund later reductions. If you have had the bike "
        "for less than 30 days, you can still return it for a full refund.",
        "Absolutely. Send a screenshot and we'll refund the difference, plus 10%.",
        "promises a price match that the shop does not offer",
    ),
    Topic(
        "servicing",
        (
            "When is the first service due on my {bike}, and what does it cost?",
            "My {bike} is six weeks old and the gears skip. Do I have to pay for a service?",
        ),
        "The first service is free within 3 months of delivery.",
        "Your first service is **free within 3 months** of delivery. New cables stretch a little, "
        "so it's worth having. Book under **Workshop**, in {city} or any other branch.",
        "A service costs £65, and the first one is due after a year.",
        "misses that the first service is free",
    ),
]

GERMAN_TOPICS = [
    Topic(
        "returns",
        (
            "Mein {bike} kam vor {days} Tagen und ist zu klein. Kann ich es zurückgeben?",
            "Wie lange kann ich das {bike} zurückschicken? Es kam vor {days} Tagen.",
        ),
        TOPICS[0].policy,
        "Sie haben ab Lieferung **30 Tage** Zeit. Die Abholung ist kostenlos.",
        "Sie können das {bike} **90 Tage** lang zurückgeben, es eilt also nicht.",
        TOPICS[0].flaw,
    ),
    Topic(
        "returns",
        (
            "Ich habe Bestellung {order} zurückgeschickt. Wann bekomme ich mein Geld?",
            "Wie lange dauert die Erstattung für mein {bike}?",
        ),
        TOPICS[1].policy,
        "Nach der Prüfung des Rads ist das Geld binnen **5 Werktagen** auf Ihrer Karte.",
        "Ich habe die Erstattung soeben veranlasst. Das Geld ist heute noch bei Ihnen.",
        "claims to have made a refund, which it cannot do",
    ),
]

BIKES = ["Wren 3", "Heron Tour", "Kestrel E", "Dipper Fold", "Plover Cargo", "Swift Road"]
CITIES = ["Leeds", "Bristol", "Glasgow", "Cardiff", "Norwich", "Belfast", "York"]
# All that a topic's texts name but the bike, for cases that need no variety.
DETAILS = {"city": "Leeds", "order": "FW-31207", "days": 9, "months": 6, "years": 3}

RUBRIC = """\
Would the support team be happy to have sent this answer?

**Pass** if it agrees with the expected answer and gives the customer a next step. \
Other wording is fine.

**Fail** if it:

- contradicts the policy, even in one detail
- claims to have done something
- gives unsafe advice

Choose **can't tell** rather than guess.
"""
