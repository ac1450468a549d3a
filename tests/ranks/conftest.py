from launcher import QUICK


def pytest_collection_modifyitems(items):
    """A quick run takes every other case of each test of ranks."""
    cases = {}
    for item in items if QUICK else ():
        if item.path.parent.name == "ranks":
            cases.setdefault(item.originalname, []).append(item)
    dropped = {item for own in cases.values() for item in own[1::2]}
    items[:] = [item for item in items if item not in dropped]
