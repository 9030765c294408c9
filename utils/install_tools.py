"""Install conda-forge packages without a conda client. usage: install_tools.py PREFIX CACHE SPEC..."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(prefix: Path, cache: Path, specs: list[str]) -> None:
    gateway = rattler.Gateway(cache_dir=cache / "index")
    records = await rattler.solve(
        ["conda-forge"], specs, gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    try:
        asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    except Exception as error:  # rattler's errors share no narrower base
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    # Skip the interpreter's shutdown, which rattler's threads may outlive.
    os._exit(0)
