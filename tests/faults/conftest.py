import shutil

import pytest

from faults.network import Network, is_possible


@pytest.fixture
def network(tmp_path):
    if not shutil.which("unshare") or not is_possible():
        pytest.skip("this needs user and network namespaces, ip, tc and nft")
    with Network(tmp_path) as network:
        yield network
