"""Harbour Bikes: its handbook, catalogue, tools and customers' questions."""

from itertools import product
from pathlib import Path
from typing import Any

HANDBOOK = Path(__file__).with_name("handbook.txt").read_text(encoding="utf-8")

QUESTIONS = [
    "How long is the warranty on a frame?",
    "What does a basic service cost?",
    "When is the shop open?",
    "How long does shipping take?",
    "Can I return a helmet?",
    "How much is an electric bike for a day?",
    "Do you take gift vouchers?",
    "What frame size fits a rider of 170 cm?",
    "Is the battery under warranty?",
    "Can I take a test ride?",
]

_BIKES = {"Quay city bike": 420, "Tide road bike": 890, "Dune trail bike": 760, "Gull e-bike": 1650}
_VARIANTS = product(_BIKES.items(), ["small", "medium", "large"], ["red", "green", "black"])
CATALOGUE = "Catalogue\n" + "".join(
    f"{name}, {size} frame, {colour}: ${price}, item {100 + number}.\n"
    for number, ((name, price), size, colour) in enumerate(_VARIANTS)
)


def _tool(name: str, description: str, *arguments: str) -> dict[str, Any]:
    properties = {argument: {"type": "string"} for argument in arguments}
    schema = {"type": "object", "properties": properties}
    return {"name": name, "description": description, "input_schema": schema}


TOOLS = [
    _tool("find_order", "Look up an order and where its parcel is.", "order", "email"),
    _tool("check_stock", "Count how many of an item the shop has.", "item"),
    _tool("book_repair", "Reserve a workshop slot for a customer.", "day", "job"),
    _tool("ask_staff", "Pass a question to the staff at the counter.", "question"),
]

CUSTOMERS = [f"customer {number}" for number in (4127, 5310, 6842, 7295, 8063, 9418)]
SECTIONS = HANDBOOK.split("\n\n")[1:]  # what a search of the handbook would return
