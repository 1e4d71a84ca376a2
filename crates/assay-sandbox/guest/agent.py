"""The first process of a sandbox. It judges nothing: it starts jobs, holds them to their caps, and relays their
streams and all their traffic to the host over its standard input and output. `machine/link.rs` is the other end.

It is sent anew for each run, and is Python so that a host of any system can send it.
"""

from __future__ import annotations

import json
import os
import select
import signal
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from queue import SimpleQueue

READY, RUN, KILL, EXIT, DATA, END, ACK, DIAL, ACCEPT, DATAGRAM, PORT = range(11)
HEADER = struct.Struct("<BII")
CHUNK = 65536
TCP_PORT, UDP_PORT, DNS_PORT = 15001, 15002, 53
SO_ORIGINAL_DST = 80
SCRATCH = "/scratch"
TRACE = SCRATCH + "/trace"
MOST_CONNECTIONS = 256
PAGE = os.sysconf("SC_PAGE_SIZE")

sending = threading.Lock()
inboxes: dict[int, SimpleQueue[bytes]] = {}
jobs: SimpleQueue[tuple[int, bytes]] = SimpleQueue()
killed: set[int] = set()
sinks: list[socket.socket] = []


def send(kind: int, stream: int, payload: bytes = b"") -> None:
    with sending:
        sys.stdout.buffer.write(HEADER.pack(kind, stream, len(payload)) + payload)
        sys.stdout.buffer.flush()


def start(target: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


def relay_out(stream: int, descriptor: int) -> None:
    try:
        while data := os.read(descriptor, CHUNK):
            send(DATA, stream, data)
    except OSError:
        pass
    send(END, stream)
    os.close(descriptor)


def relay_in(stream: int, write: Callable[[bytes], object], close: Callable[[], object]) -> None:
    """What can no longer be written is still acknowledged, so that the host never waits for it."""
    while data := inboxes[stream].get():
        quietly(partial(write, data))
        send(ACK, stream)
    del inboxes[stream]
    quietly(close)


def quietly(action: Callable[[], object]) -> None:
    try:
        action()
    except OSError:
        pass


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def relay_socket(stream: int, connection: socket.socket) -> None:
    start(relay_out, stream, os.dup(connection.fileno()))
    with connection:
        relay_in(stream, connection.sendall, partial(connection.shutdown, socket.SHUT_RDWR))


def dial(stream: int, port: int) -> None:
    try:
        connection = socket.create_connection(("localhost", port))
    except OSError:
        send(END, stream)
        relay_in(stream, len, list)
    else:
        relay_socket(stream, connection)


def accept_all(listener: socket.socket) -> None:
    # The host numbers its streams from 1.
    for stream in count(1 << 31):
        while len(inboxes) > MOST_CONNECTIONS:
            time.sleep(0.05)
        try:
            connection, _ = listener.accept()
            wanted = connection.getsockopt(socket.SOL_IP, SO_ORIGINAL_DST, 16)
        except OSError:
            continue
        inboxes[stream] = SimpleQueue()
        send(ACCEPT, stream, wanted[2:8])
        start(relay_socket, stream, connection)


def receive_all(receiver: socket.socket, port: int) -> None:
    """Every address is local here, so a packet's source is the address that it was sent to."""
    while True:
        data, (address, source) = receiver.recvfrom(CHUNK)
        send(DATAGRAM, port, source.to_bytes(2) + socket.inet_aton(address) + data)


def kill_all() -> None:
    quietly(partial(os.kill, -1, signal.SIGKILL))


def read_text(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def passed_cap(processes: int, memory: int) -> str | None:
    """The kernel's limits are for each process, or do not bind root, so the totals are watched."""
    for name in os.listdir("/proc"):
        if name.isdigit() and name != "1":
            fields = read_text(f"/proc/{name}/stat").rpartition(")")[2].split()
            processes -= int(fields[17]) if fields else 0
            pages = read_text(f"/proc/{name}/statm").split()
            memory -= (int(pages[1]) - int(pages[2])) * PAGE if pages else 0
            if processes < 0:
                return "processes"
    disk = os.statvfs(SCRATCH)
    is_full = disk.f_bavail * disk.f_frsize < 1 << 20 or disk.f_favail < 16
    return "memory" if memory < 0 else "disk" if is_full else None


def listening_ports() -> set[int]:
    rows = [line.split() for name in ("tcp", "tcp6") for line in read_text(f"/proc/net/{name}").splitlines()[1:]]
    return {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == "0A"} - {TCP_PORT}


def open_trace() -> tuple[int, int]:
    """A named pipe, since the job would inherit any other."""
    quietly(partial(os.unlink, TRACE))
    os.mkfifo(TRACE)
    os.chmod(TRACE, 0o622)
    reader = os.open(TRACE, os.O_RDONLY | os.O_NONBLOCK)
    writer = os.open(TRACE, os.O_WRONLY)
    os.set_blocking(reader, True)
    return reader, writer


def run(stream: int, description: bytes) -> None:
    """Its input and output are `stream`, its errors the next, and its trace the one after."""
    job = json.loads(description)
    (stdin, feed), (output, stdout), (errors, stderr), (trace, held) = os.pipe(), os.pipe(), os.pipe(), open_trace()
    actions = [(os.POSIX_SPAWN_DUP2, ours, theirs) for theirs, ours in enumerate((stdin, stdout, stderr))]
    words = ["/usr/bin/env", *job["words"]]
    environment = {"PATH": "/usr/sbin:/usr/bin"}
    child = os.posix_spawn(words[0], words, environment, file_actions=actions, setsigdef=[signal.SIGPIPE])
    for descriptor in (stdin, stdout, stderr):
        os.close(descriptor)
    start(relay_in, stream, partial(write_all, feed), partial(os.close, feed))
    relays = [start(relay_out, stream + offset, source) for offset, source in enumerate((output, errors, trace))]

    statuses: list[int] = []
    waiter = start(lambda: statuses.append(os.waitpid(child, 0)[1]))
    cap, ports = None, set[int]()
    while waiter.is_alive():
        if cap or stream in killed:
            kill_all()
        waiter.join(job["watch_seconds"])
        cap = cap or passed_cap(job["processes"], job["memory"])
        for port in listening_ports() - ports if waiter.is_alive() else ():
            ports.add(port)
            send(PORT, port)
    end_the_rest()
    os.close(held)
    for relay in relays:
        relay.join()
    # What it sent last belongs to this job.
    while select.select(sinks, [], [], 0)[0]:
        time.sleep(0.01)
    send(EXIT, stream, json.dumps({"code": os.waitstatus_to_exitcode(statuses[0]), "cap": cap}).encode())


def end_the_rest() -> None:
    try:
        while True:
            kill_all()
            os.wait()
    except ChildProcessError:
        pass


def run_all() -> None:
    try:
        while True:
            run(*jobs.get())
    except Exception:  # noqa: BLE001
        # Ending tells the host that nothing more will come.
        sys.excepthook(*sys.exc_info())
        os._exit(1)


def bound(kind: int, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET, kind)
    listener.bind(("127.0.0.1", port))
    sinks.append(listener)
    return listener


def main() -> None:
    # Anywhere else, `kill_all` would end other people's processes, and a job would have a network.
    if os.getpid() != 1 or len(read_text("/proc/net/route").splitlines()) > 1:
        sys.exit("the agent runs only as the first process of a machine without a route")
    listener, names = bound(socket.SOCK_STREAM, TCP_PORT), bound(socket.SOCK_DGRAM, DNS_PORT)
    listener.listen(1024)
    start(accept_all, listener)
    start(receive_all, names, DNS_PORT)
    start(receive_all, bound(socket.SOCK_DGRAM, UDP_PORT), UDP_PORT)
    start(run_all)
    send(READY, 0)
    while len(header := sys.stdin.buffer.read(HEADER.size)) == HEADER.size:
        kind, stream, length = HEADER.unpack(header)
        payload = sys.stdin.buffer.read(length)
        if kind in (RUN, DIAL):
            inboxes[stream] = SimpleQueue()
        if kind == RUN:
            jobs.put((stream, payload))
        elif kind == DIAL:
            start(dial, stream, int.from_bytes(payload))
        elif kind == KILL:
            killed.add(stream)
        elif kind == DATAGRAM:
            quietly(partial(names.sendto, payload[6:], (socket.inet_ntoa(payload[2:6]), int.from_bytes(payload[:2]))))
        elif inbox := inboxes.get(stream):
            inbox.put(payload)
    os._exit(0)


main()
