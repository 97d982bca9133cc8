# shellcheck shell=bash
# What the scripts that run in the guest share. A command that fails ends the script, and shows the daemon's log.

exec >/dev/console 2>&1
set -euo pipefail
trap '(($? == 0)) || { echo "failed: $BASH_COMMAND"; journalctl --no-pager -u labfuzz -u systemd-udevd; }' EXIT
set -v

lab() { runuser -u labfuzz -- labfuzz "$@"; }
property() { systemctl show --value -p "$1" labfuzz; }
is() { [ "$1" = "$2" ] || ! echo "'$1' is not '$2'"; }
has() { [[ $1 == *"$2"* ]] || ! echo "'$1' lacks '$2'"; }
await() { until "$@"; do sleep 1; done; }
