"""`calibcore dashboard`."""

import argparse
import os
from typing import Any


def register(commands: Any) -> None:
    """Add `dashboard` to the commands."""
    parser = commands.add_parser("dashboard", help="open the app in a browser")
    parser.add_argument("--port", type=int)
    parser.add_argument(
        "--address", help="listen here and not on loopback; pages then use no paths on this disk"
    )
    parser.add_argument(
        "--allow-host", action="append", metavar="NAME", help="a name by which visitors reach this machine"
    )
    parser.add_argument(
        "--read-only", action="store_true", help="show results, with no launch, upload or delete"
    )
    parser.add_argument("--headless", action="store_true", help="do not open a browser")
    parser.set_defaults(handler=_serve)


def _serve(args: argparse.Namespace) -> None:
    from streamlit.web.cli import main as streamlit

    from calibcore.workspace import shipped

    if args.read_only:
        os.environ["CALIBCORE_READ_ONLY"] = "1"
    options = {"port": args.port, "address": args.address, "headless": args.headless or None}
    flags = [f"--server.{name}={value}" for name, value in options.items() if value is not None]
    if args.address or args.allow_host:
        hosts = ["localhost", "127.0.0.1", *filter(None, [args.address]), *(args.allow_host or _own_names())]
        flags += [f"--server.allowedHosts={host}" for host in hosts]
    if args.allow_host:
        os.environ["CALIBCORE_SHARED"] = "1"  # a proxy may bring visitors to a server on loopback
    streamlit(["run", str(shipped("app.py")), *flags], prog_name="streamlit")


def _own_names() -> list[str]:
    import socket

    import psutil

    interfaces = psutil.net_if_addrs().values()
    return [
        socket.gethostname(),
        *(one.address for each in interfaces for one in each if one.family == socket.AF_INET),
    ]
