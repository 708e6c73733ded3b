"""RecBole models that wire the layers together."""
