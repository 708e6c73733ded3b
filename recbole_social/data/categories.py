"""How a category's name is spelt in a `.item` file, where spaces separate categories."""


def category_token(name: str) -> str:
    """`Science Fiction` becomes `Science_Fiction`. A token is left as it is."""
    return "_".join(name.split())
