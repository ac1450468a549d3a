"""Writes XDMF for ParaView, with the numbers in an HDF5 file beside it.

Pointing at Silt's own files would not do: XDMF has x vary fastest, keeps a vector's components
together at one place, and has no complex numbers.
"""

import io
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import h5py
import numpy as np

from .arrays import Stored, box_shape, constant, slab_boxes, stacked
from .destination import writing
from .output import Step
from .records import Axis, Mesh, Species

NUMBER_TYPES = {"f": "Float", "i": "Int", "u": "Int"}


class PatientFile(io.FileIO):
    """Keeps a failed write to itself, since HDF5 crashes on a file that it cannot close."""

    error: OSError | None = None

    def write(self, data: Any, /) -> int:
        left = whole = memoryview(data).cast("B")
        try:
            while left and not self.error:
                left = left[super().write(left) :]
        except OSError as error:
            self.error = error
        return len(whole)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return 0


@dataclass(frozen=True)
class Store:
    """One step's group in the HDF5 file, and the name by which the XML finds that file."""

    group: Any
    file_name: str

    def refer(self, parent: Element, dataset: Any) -> None:
        item = SubElement(parent, "DataItem", Format="HDF", Dimensions=words(dataset.shape))
        item.set("NumberType", NUMBER_TYPES[dataset.dtype.kind])
        item.set("Precision", str(dataset.dtype.itemsize))
        item.text = f"{self.file_name}:{dataset.name}"


def words(numbers: Iterable[object]) -> str:
    return " ".join(map(str, numbers))


def directions_of(axes: tuple[Axis, ...]) -> list[int]:
    """Axes named x, y and z keep their direction in space. Any others are taken in turn."""
    names = [axis.name for axis in axes]
    spatial = set(names) <= set("xyz") and len(set(names)) == len(names)
    return ["xyz".index(name) for name in names] if spatial else list(range(len(names)))


def as_zyx(values: Iterable[Any], axes: tuple[Axis, ...], missing: Any) -> list[Any]:
    by_direction = dict(zip(directions_of(axes), values, strict=False))
    return [by_direction.get(direction, missing) for direction in (2, 1, 0)]


def store_mesh(store: Store, name: str, data: Stored, axes: tuple[Axis, ...]) -> Any:
    tail = data.shape[len(axes) :]
    order = [*np.argsort(directions_of(axes))[::-1], *range(len(axes), len(data.shape))]
    # A chunk for each slab keeps the transposed writes contiguous.
    chunk = (*as_zyx(box_shape(next(slab_boxes(data.shape))), axes, 1), *tail)
    shape = (*as_zyx(data.shape, axes, 1), *tail)
    dataset = store.group.create_dataset(f"meshes/{name}", shape, data.dtype, chunks=chunk)
    for box in slab_boxes(data.shape):
        target = tuple(as_zyx(box, axes, slice(0, 1)))
        dataset[target] = data.read(box).transpose(order).reshape(box_shape(target) + tail)
    return dataset


def add_attribute(grid: Element, name: str, store: Store, dataset: Any, is_vector: bool) -> None:
    kind = "Vector" if is_vector else "Scalar"
    store.refer(
        SubElement(grid, "Attribute", Name=name, AttributeType=kind, Center="Node"), dataset
    )


def mesh_grid(store: Store, meshes: list[Mesh]) -> Element:
    """Its points are the samples, which all the meshes share."""
    axes = meshes[0].axes
    grid = Element("Grid", Name=words(mesh.name for mesh in meshes), GridType="Uniform")
    samples = as_zyx((axis.samples for axis in axes), axes, 1)
    SubElement(grid, "Topology", TopologyType="3DCoRectMesh", Dimensions=words(samples))
    geometry = SubElement(grid, "Geometry", GeometryType="ORIGIN_DXDYDZ")
    origin = as_zyx((axis.coordinates[0] for axis in axes), axes, 0)
    for numbers in (origin, as_zyx((axis.spacing for axis in axes), axes, axes[0].spacing)):
        item = SubElement(geometry, "DataItem", Format="XML", Dimensions="3", Precision="8")
        item.text = words(numbers)
    for mesh in meshes:
        parts = {name: part.components[0].data for name, part in mesh.parts.items()}
        if mesh.kind == "vector":
            parts = {mesh.name: stacked(list(parts.values()))}
        for name, data in parts.items():
            dataset = store_mesh(store, name, data, axes)
            add_attribute(grid, name, store, dataset, mesh.kind == "vector")
    return grid


def store_column(store: Store, name: str, data: Stored) -> Any:
    dataset = store.group.create_dataset(f"particles/{name}", data.shape, data.dtype)
    for box in slab_boxes(data.shape):
        dataset[box] = data.read(box)
    return dataset


def species_grid(store: Store, species: Species) -> Element:
    grid = Element("Grid", Name=species.name, GridType="Uniform")
    count = str(species.count)
    SubElement(
        grid, "Topology", TopologyType="Polyvertex", NumberOfElements=count, NodesPerElement="1"
    )
    columns = {name: column.data for name, column in species.columns.items()}
    zeros = constant(0.0, (species.count,))
    places = stacked([columns.get(f"position/{direction}", zeros) for direction in "xyz"])
    geometry = SubElement(grid, "Geometry", GeometryType="XYZ")
    store.refer(geometry, store_column(store, f"{species.name}/position", places))
    for name, data in columns.items():
        if not name.startswith(("position/", "positionOffset/")):
            dataset = store_column(store, f"{species.name}/{name}", data)
            add_attribute(grid, name.replace("/", "_"), store, dataset, False)
    return grid


def step_grid(store: Store, step: Step, records: list[Mesh | Species]) -> Element:
    by_samples: defaultdict[object, list[Mesh]] = defaultdict(list)
    for mesh in (record for record in records if isinstance(record, Mesh)):
        places = tuple((a.name, a.coordinates[0], a.spacing, a.samples) for a in mesh.axes)
        by_samples[places].append(mesh)
    grids = [mesh_grid(store, meshes) for meshes in by_samples.values()]
    grids += [species_grid(store, r) for r in records if isinstance(r, Species) and r.count]
    whole = Element("Grid", Name="records", GridType="Collection", CollectionType="Spatial")
    whole.extend(grids)
    whole = grids[0] if len(grids) == 1 else whole
    whole.insert(0, Element("Time", Value=repr(step.time)))
    return whole


def write_xdmf(
    path: Path, numbers: Path, steps: Iterable[tuple[Step, list[Mesh | Species]]]
) -> None:
    root = Element("Xdmf", Version="2.0")
    series = SubElement(SubElement(root, "Domain"), "Grid", Name="steps", GridType="Collection")
    series.set("CollectionType", "Temporal")
    # The numbers get their name last, so that a failure leaves neither file.
    with writing(numbers) as partial_numbers, PatientFile(partial_numbers, "w+") as stream:
        with h5py.File(stream, "w") as file:
            for step, records in steps:
                store = Store(file.create_group(str(step.number)), numbers.name)
                series.append(step_grid(store, step, records))
                if stream.error:
                    break
        if stream.error:
            raise stream.error
        indent(root)
        with writing(path) as partial:
            ElementTree(root).write(partial, encoding="utf-8", xml_declaration=True)
