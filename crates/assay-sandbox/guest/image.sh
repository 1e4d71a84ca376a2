# shellcheck shell=sh
# Builds an image as root of a user namespace, and leaves its files in /scratch/image/root and its config beside them.
# $1 is the image whose config that is, and the rest are buildah's arguments. Standard input is /tmp/piped.
set -e
configured=$1
shift
cd /scratch/image
mkdir tmp
for folder in /root /run /tmp /var/tmp /var/lib /var/cache; do mount --bind "$(mktemp -d -p tmp)" "$folder"; done
# It changes the flags of /dev, which it may only do to a mount of this namespace.
mkdir tmp/dev
mount -t tmpfs -o mode=755 dev tmp/dev
for device in null zero full random urandom tty; do : >"tmp/dev/$device" && mount --bind "/dev/$device" "tmp/dev/$device"; done
mkdir tmp/dev/shm tmp/dev/pts
ln -s /proc/self/fd tmp/dev/fd
for stream in 0:in 1:out 2:err; do ln -s "fd/${stream%:*}" "tmp/dev/std${stream#*:}"; done
mount --rbind tmp/dev /dev
export HOME=/tmp TMPDIR=/tmp BUILDAH_ISOLATION=chroot BUILDAH_NOPIVOT=true
export CONTAINERS_REGISTRIES_CONF=/scratch/etc/registries.conf
export CONTAINERS_STORAGE_CONF=/tmp/storage.conf _CONTAINERS_USERNS_CONFIGURED='done'
# It looks for this helper even when it sets up no network.
export CONTAINERS_HELPER_BINARY_DIR=/run
ln -s /usr/bin/false /run/netavark
cat >/tmp/piped
mkdir tmp/lower tmp/upper tmp/work tmp/merged
driver=vfs
if mount -t overlay -o userxattr,lowerdir=tmp/lower,upperdir=tmp/upper,workdir=tmp/work test tmp/merged 2>/dev/null; then
  driver=overlay
fi
# With one user mapped, every file has to be that user's.
read -r _ _ users </proc/self/uid_map
cat >/tmp/storage.conf <<CONF
[storage]
driver = "$driver"
graphroot = "/scratch/image/storage"
runroot = "/run/storage"
[storage.options.$driver]
ignore_chown_errors = "$([ "$users" = 1 ] && echo true || echo false)"
CONF
# The step that sets our own variables is noise in the log.
{ buildah build --tag built --network host --output type=local,dest=root "$@" 2>&1 && : >succeeded; } |
  grep --text --line-buffered -v ': ENV "npm_config_registry"='
[ -e succeeded ]
buildah inspect --type image "$configured" >config.json
buildah rmi --all --force >/dev/null
chown -hR 0:0 root
# The server's home is the decoy one, so what the image keeps in its own must be there too.
for home in root/root root/home/*; do
  [ -L root/home ] || [ -L "$home" ] || [ ! -d "$home" ] || cp -a --update=none "$home/." /scratch/home/
done
rm -f root/etc/resolv.conf root/etc/hosts
