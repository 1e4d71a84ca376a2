# shellcheck shell=sh
# The agent's first job. $1 is the user that will run the server, and standard input is a tar of its decoys.
set -e
# Every address is local, and whatever is sent to one that is not loopback lands on the agent's ports.
ip route add local default dev lo &
route=$!
nft 'table ip sink { chain out { type nat hook output priority -100;
  udp dport 53 redirect to :53; ip daddr 127.0.0.0/8 accept;
  meta l4proto tcp redirect to :15001; meta l4proto udp redirect to :15002; }; }' &
rules=$!
cd /scratch
mkdir app app/src work tmp shm home image proc
tar -x --no-same-owner
chown -R "$1:$1" app work tmp shm home image
# The kernel gives a nested sandbox its own /proc only while one is mounted whole.
chmod 700 proc
mkdir proc/whole
mount -t proc proc proc/whole
wait "$route"
wait "$rules"
