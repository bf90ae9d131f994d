from engines.fixtures import *  # noqa: F403
