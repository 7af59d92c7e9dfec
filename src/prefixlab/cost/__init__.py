"""What tokens cost."""

from prefixlab.cost.prices import PRICE_DATE, Prices, price_source, price_tiers, prices_for

__all__ = ["PRICE_DATE", "Prices", "price_source", "price_tiers", "prices_for"]
