"""From a user's description of a new node to what the models take."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from recbole_social.data.multiplex.graph import Multigraph
from recbole_social.errors import UserError
from recbole_social.models.multiplex.base import NewNode
from recbole_social.serving.ids import Vocabulary, as_texts, number_of


def new_node(
    graph: Multigraph,
    nodes: Vocabulary,
    edge_type: int,
    liked: Any = None,
    friends: Any = None,
    features: Sequence[float] | None = None,
    node_type: str | None = None,
) -> NewNode | None:
    """None if nothing describes one. Neighbours named without a type are on `edge_type`."""
    if liked is None and friends is None and features is None:
        return None
    named: dict[int, list[str]] = {}
    for given in (liked, friends):
        for name, node in _edges(given, graph.edge_type_names, nodes):
            key = edge_type if name is None else number_of("edge type", name, graph.edge_type_names)
            named.setdefault(key, []).append(node)
    neighbours = {key: nodes.rows(ids).unique() for key, ids in named.items()}
    return NewNode(neighbours, features, _node_type(graph, node_type, neighbours))


def _edges(
    given: Any, edge_types: list[str], nodes: Vocabulary
) -> Iterator[tuple[str | None, str]]:
    if isinstance(given, Mapping):
        yield from ((str(name), node) for name, ids in given.items() for node in as_texts(ids))
        return
    for text in as_texts(given):
        name, _, node = text.partition(":")
        is_typed = node and name in edge_types and text not in nodes
        yield (name, node) if is_typed else (None, text)


def _node_type(graph: Multigraph, name: str | None, neighbours: dict[int, Tensor]) -> int:
    """Unless it is named: the usual type of the nodes that its neighbours are linked to."""
    if name is not None:
        return number_of("node type", name, graph.node_type_names)
    if not neighbours and len(graph.node_type_names) > 1:
        raise UserError(f"Give the new node's --node_type: {', '.join(graph.node_type_names)}.")
    peers = [graph.adjacencies[key].rows(nodes).indices for key, nodes in neighbours.items()]
    node_types = graph.node_types[torch.cat([torch.zeros(0).long(), *peers])]
    return int(node_types.bincount(minlength=1).argmax())
