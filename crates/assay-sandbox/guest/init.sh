#!/bin/sh
# The microVM's first process. The host sends the length of the agent on a line, and then the agent.
set -e
export PATH=/usr/sbin:/usr/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mountpoint -q /dev || mount -t devtmpfs dev /dev
mkdir -p /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
ln -s /proc/self/fd /dev/fd
# shellcheck disable=SC2154 # The kernel hands its unknown parameters on as variables.
mount -t tmpfs -o "size=$assay_disk,mode=755" scratch /scratch
ip link set lo up
modprobe -a nft_redir nft_chain_nat overlay
until port=$(ls /dev/vport* 2>/dev/null); do sleep 0.05; done
# shellcheck disable=SC2094 # The port is a channel, and opens only once.
exec python3 -I -S -c 'import sys; exec(sys.stdin.buffer.read(int(sys.stdin.buffer.readline())))' <>"$port" >&0
