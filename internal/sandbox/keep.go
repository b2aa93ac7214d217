package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// stopScript believes the lock file only while a server answers on the socket
// (pg_isready exits with 0 or 1): after a reboot, the id is some other process's.
const stopScript = `ready=%s dir=%s pidfile=%s top=%s
env -i "$ready" --quiet --host="$dir" --port=` + port + ` --username=` + Superuser + `
if [ $? -le 1 ]; then
	kill -s QUIT "$(head -n 1 "$pidfile")" || exit
	tries=0
	while [ -e "$pidfile" ] && [ "$tries" -lt 100 ]; do
		sleep 0.1
		tries=$((tries + 1))
	done
fi
rm -rf -- "$top"
`

func (s *Server) stopScriptPath() string { return filepath.Join(s.cell.top, "stop") }

// StopCommand returns the shell command that stops and removes a server that
// was started with [Options.Keep].
func (s *Server) StopCommand() string { return "sh " + s.stopScriptPath() }

func (s *Server) keep() error {
	script := fmt.Sprintf(stopScript,
		shellQuote(s.Tool("pg_isready")), shellQuote(s.cell.Dir()), shellQuote(s.pidFile()), shellQuote(s.cell.top))
	if err := os.WriteFile(s.stopScriptPath(), []byte(script), 0o600); err != nil {
		return err
	}
	s.cell.release()
	return nil
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
