package wsman

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"
)

// shell has its commands by their ids. The server's lock guards it.
type shell map[string]*process

func (s shell) kill() {
	for _, p := range s {
		p.signal(syscall.SIGKILL)
	}
}

func newID() string { return strings.ToUpper(uuid.NewString()) }

func (s *Server) create(r *request) (string, *fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.Body.Shell == nil:
		return "", invalid("The body has no Shell.")
	case s.options.NoShellAccess, s.shells == nil:
		return "", denied
	case len(s.shells) >= s.options.MaxShells:
		return "", overQuota
	}
	id := newID()
	s.shells[id] = shell{}
	return fmt.Sprintf(`<x:ResourceCreated><a:Address>http://%s/wsman</a:Address><a:ReferenceParameters><w:ResourceURI>%s/cmd</w:ResourceURI>`+
		`<w:SelectorSet><w:Selector Name="ShellId">%s</w:Selector></w:SelectorSet></a:ReferenceParameters></x:ResourceCreated>`, s.Address, shellSpace, id), nil
}

func (s *Server) shellOf(r *request) (shell, bool) {
	found, ok := s.shells[r.Header.Selector.Text]
	return found, ok && r.Header.Selector.Name == "ShellId"
}

func (s *Server) delete(r *request) *fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, ok := s.shellOf(r)
	if !ok {
		return noShell
	}
	found.kill()
	delete(s.shells, r.Header.Selector.Text)
	return nil
}

func (s *Server) command(r *request) (string, *fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, ok := s.shellOf(r)
	if !ok {
		return "", noShell
	}
	line := strings.Join(append([]string{r.Body.Command}, r.Body.Args...), " ")
	s.commandLines = append(s.commandLines, line)
	p, err := s.launch(line)
	if err != nil {
		return "", &fault{"w:InternalError", 2, err.Error()}
	}
	id := newID()
	found[id] = p
	return "<rsp:CommandResponse><rsp:CommandId>" + id + "</rsp:CommandId></rsp:CommandResponse>", nil
}

func (s *Server) processOf(r *request, id string) (*process, *fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, ok := s.shellOf(r)
	switch {
	case !ok:
		return nil, noShell
	case found[id] == nil:
		return nil, noCommand
	}
	return found[id], nil
}

func (s *Server) send(r *request, timeout time.Duration) *fault {
	input := r.Body.Send
	p, f := s.processOf(r, input.CommandID)
	if f != nil {
		return f
	}
	data, err := base64.StdEncoding.DecodeString(input.Text)
	if err != nil || input.Name != "stdin" {
		return invalid("The stream is not valid.")
	}
	if err = p.stdin.SetWriteDeadline(time.Now().Add(timeout)); err == nil {
		_, err = p.stdin.Write(data)
	}
	switch {
	case os.IsTimeout(err):
		return timedOut
	case err != nil:
		return pipeClosed
	case input.End:
		p.stdin.Close()
	}
	return nil
}

func (s *Server) receive(ctx context.Context, r *request, timeout time.Duration) (string, *fault) {
	id := r.Body.Receive.CommandID
	p, f := s.processOf(r, id)
	if f != nil {
		return "", f
	}
	var streams strings.Builder
	state := `State="` + shellSpace + `/CommandState/Running">`
	expired := time.After(timeout)
	for streams.Len() == 0 || len(p.output) > 0 && streams.Len()+2*maxChunk < r.Header.MaxSize {
		select {
		case c, more := <-p.output:
			if !more {
				fmt.Fprintf(&streams, `<rsp:Stream Name="stdout" CommandId="%[1]s" End="true"/><rsp:Stream Name="stderr" CommandId="%[1]s" End="true"/>`, id)
				state = fmt.Sprintf(`State="%s/CommandState/Done"><rsp:ExitCode>%d</rsp:ExitCode>`, shellSpace, p.code)
				break
			}
			fmt.Fprintf(&streams, `<rsp:Stream Name="%s" CommandId="%s">%s</rsp:Stream>`, c.stream, id, base64.StdEncoding.EncodeToString(c.data))
		case <-expired:
			if streams.Len() == 0 {
				return "", timedOut
			}
		case <-ctx.Done():
			return "", timedOut
		}
	}
	return fmt.Sprintf(`<rsp:ReceiveResponse>%s<rsp:CommandState CommandId="%s" %s</rsp:CommandState></rsp:ReceiveResponse>`, &streams, id, state), nil
}

func (s *Server) signal(r *request) *fault {
	p, f := s.processOf(r, r.Body.Signal.CommandID)
	if f != nil {
		return f
	}
	switch r.Body.Signal.Code {
	case shellSpace + "/signal/ctrl_c":
		p.signal(syscall.SIGINT)
	case shellSpace + "/signal/terminate":
		p.signal(syscall.SIGKILL)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.shells[r.Header.Selector.Text], r.Body.Signal.CommandID)
	default:
		return invalid("The signal is not known.")
	}
	return nil
}
