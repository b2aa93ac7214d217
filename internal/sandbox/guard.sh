# Outlives its parent to clean up after it. $1 is the folder to remove.
# Each line of input is the id of the process that now runs there, empty when
# none does, or "release". The input ends when the parent does, however it dies.
trap '' HUP INT TERM
pid=
while read -r line; do
	[ "$line" = release ] && exit 0
	pid=$line
done
if [ -n "$pid" ]; then
	kill -s QUIT -- "-$pid"
	kill -s CONT -- "-$pid"
	# PostgreSQL gives its children five seconds before it kills them.
	tries=0
	while kill -s 0 -- "-$pid" && [ "$tries" -lt 80 ]; do
		sleep 0.1
		tries=$((tries + 1))
	done
	[ "$tries" -lt 80 ] || kill -s KILL -- "-$pid"
fi
rm -rf -- "$1"
