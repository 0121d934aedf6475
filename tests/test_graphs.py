"""Mechanisms as networkx graphs, our own and the user's."""

import networkx as nx
import numpy as np
import pytest
from mechanisms import G, Z, parallelogram

import holonom as hn


def users_graph(kind):
    """The parallelogram, with plain attributes and numbers for names."""
    graph = kind(gravity=[0, -G, 0])
    for node, center in ((1, [0, -0.5, 0]), (2, [1, -1, 0]), (3, [2, -0.5, 0])):
        graph.add_node(node, mass=1, center=center, inertia=np.full(3, 1 / 12), pos=center[:2])
    edges = {("ground", 1): [0, 0, 0], (1, 2): [0, -1, 0], (3, 2): [2, -1, 0], ("ground", 3): [2, 0, 0]}
    for edge, at in edges.items():
        graph.add_edge(*edge, type="revolute", at=at, axis=Z)
    return graph


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_a_users_graph_of_any_kind(kind):
    system = hn.System(hn.Mechanism.from_graph(users_graph(kind)))
    state = system.assemble({"ground-1": np.radians(30)})
    assert state.acceleration("ground-3") == pytest.approx(-5.886)
    assert state.coordinate("3-2") == pytest.approx(np.radians(-30))


def test_our_graph_has_bodies_for_nodes_and_joints_for_edges():
    mechanism = parallelogram(3)
    graph = mechanism.graph
    assert set(graph) == {"ground", *mechanism.bodies}
    assert graph.edges["ground", "crank1", "pivot1"]["joint"] == mechanism.joints["pivot1"]
    assert len(nx.cycle_basis(nx.Graph(graph))) == 2


def test_a_copy_of_our_graph_can_be_edited():
    graph = parallelogram(3, np.radians(30)).graph.copy()
    graph.remove_node("crank1")
    assert hn.System(hn.Mechanism.from_graph(graph)).assemble().acceleration("pivot0") == pytest.approx(-5.886)


def test_parallel_edges_are_separate_joints():
    """A door on two ball joints has one freedom."""
    graph = nx.MultiGraph(gravity=[0, -G, 0])
    graph.add_node("door", body=hn.Body(2.0, center=[0.5, 0, 0.5], inertia=[0.1, 0.1, 0.1]))
    for height in (0, 1):
        graph.add_edge("ground", "door", type="spherical", at=[0, 0, height])
    system = hn.System(hn.Mechanism.from_graph(graph))
    assert (system.dof, system.redundant) == (1, 1)
    assert system.assemble().angular_acceleration("door") == pytest.approx([0, 0, -G / 0.6])


def test_a_faulty_graph_names_its_node_or_edge():
    with pytest.raises(hn.ModelError, match=r"'4'.*'mass'"):
        hn.Mechanism.from_graph(nx.compose(users_graph(nx.Graph), nx.empty_graph([4])))
    with pytest.raises(hn.ModelError, match=r"'1-3'.*'type'"):
        hn.Mechanism.from_graph(nx.compose(users_graph(nx.Graph), nx.Graph([(1, 3)])))


def test_a_joint_may_be_a_dict_that_leaves_its_ends_to_the_edge():
    plain, nested = users_graph(nx.Graph), users_graph(nx.Graph)
    for *_, data in nested.edges(data=True):
        data["joint"] = {key: data.pop(key) for key in list(data)}
    assert hn.Mechanism.from_graph(nested) == hn.Mechanism.from_graph(plain)
