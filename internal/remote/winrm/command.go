package winrm

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

// command is a process on the host. None of its requests is sent twice, as each may have had its effect.
type command struct {
	shell shell
	id    string

	input       sync.Mutex
	inputClosed bool
}

// feeder writes a command's input. The last call of send says so, or else the input stays open.
type feeder func(send func(data []byte, last bool) error) error

// outcome is how a command ended. It may have finished although there is an error too.
type outcome struct {
	started, finished bool
	code              int
}

// execute runs a command line in a shell of its own, and leaves nothing running.
func (c *connection) execute(caller context.Context, line string, feed feeder, stdout, stderr io.Writer) (o outcome, err error) {
	ctx, stop := context.WithCancelCause(caller)
	defer stop(nil)
	defer context.AfterFunc(c.client.running, func() { stop(errClosed) })()
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	s, err := c.openShell(ctx)
	if err != nil {
		return o, err
	}
	defer s.delete(ctx)
	cmd, err := s.start(ctx, line)
	if err != nil {
		return o, err
	}
	defer cmd.signal(ctx, "terminate")

	// Requests go on for a while after a stop, so that the program can tidy up.
	work, cancel := linger(ctx)
	defer cancel()
	fed := make(chan struct{})
	go func() {
		defer close(fed)
		if err := feed(func(data []byte, last bool) error { return cmd.send(work, data, last) }); err != nil {
			stop(err)
		}
	}()
	interrupted := make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		cmd.interrupt(work)
	})
	o.started = true
	o.code, err = cmd.receive(work, stdout, stderr)
	o.finished = err == nil
	if !unwatch() {
		<-interrupted
		err = context.Cause(ctx)
	} else if err != nil {
		stop(err)
		cmd.interrupt(work)
		_, _ = cmd.receive(work, io.Discard, io.Discard) // Only to give it time.
	}
	cancel()
	select {
	case <-fed:
	case <-time.After(time.Second): // It is stuck in its reader, and can send no more.
	}
	return o, err
}

func (s shell) start(ctx context.Context, line string) (*command, error) {
	program, arguments, _ := strings.Cut(line, " ")
	a, err := s.client.call(ctx, request{
		action: actionCommand, shell: s.id,
		options: []option{{"WINRS_CONSOLEMODE_STDIN", "FALSE"}, {"WINRS_SKIP_CMD_SHELL", "FALSE"}},
		body:    fmt.Sprintf("<rsp:CommandLine><rsp:Command>%s</rsp:Command><rsp:Arguments>%s</rsp:Arguments></rsp:CommandLine>", program, escape(arguments)),
	})
	return &command{shell: s, id: escape(a.CommandID)}, err
}

func (c *command) send(ctx context.Context, data []byte, last bool) error {
	c.input.Lock()
	defer c.input.Unlock()
	if c.inputClosed {
		return io.ErrClosedPipe
	}
	c.inputClosed = last
	parts := slices.Collect(slices.Chunk(data, maxInput))
	if len(parts) == 0 {
		parts = append(parts, nil)
	}
	for i, part := range parts {
		body := fmt.Sprintf(`<rsp:Send><rsp:Stream Name="stdin" CommandId="%s" End="%t">%s</rsp:Stream></rsp:Send>`,
			c.id, last && i == len(parts)-1, base64.StdEncoding.EncodeToString(part))
		if _, err := c.shell.client.call(ctx, request{action: actionSend, shell: c.shell.id, body: body}); err != nil {
			return err
		}
	}
	return nil
}

// receive passes on the output until the command ends, and returns its exit code.
func (c *command) receive(ctx context.Context, stdout, stderr io.Writer) (int, error) {
	body := fmt.Sprintf(`<rsp:Receive><rsp:DesiredStream CommandId="%s">stdout stderr</rsp:DesiredStream></rsp:Receive>`, c.id)
	for {
		a, err := c.shell.client.call(ctx, request{action: actionReceive, shell: c.shell.id, body: body})
		if err != nil && !isFault(err, (*fault).timedOut) {
			return 0, err
		}
		for _, stream := range a.Streams {
			data, err := base64.StdEncoding.DecodeString(stream.Text)
			if err != nil {
				return 0, errors.New("the service sent output that is not base64; check that it is Windows' WinRM")
			}
			to := stdout
			if stream.Name == "stderr" {
				to = stderr
			}
			if _, err := to.Write(data); err != nil {
				return 0, err
			}
		}
		if strings.HasSuffix(a.Command.State, "/Done") {
			// Windows gives the code as unsigned, and PowerShell as signed.
			return int(int32(a.Command.ExitCode)), nil
		}
	}
}

// interrupt also ends the input, since Ctrl-C does not reach a program that waits for that.
func (c *command) interrupt(ctx context.Context) {
	var both sync.WaitGroup
	both.Go(func() { _ = c.send(ctx, nil, true) }) // It may be closed already.
	c.signal(ctx, "ctrl_c")
	both.Wait()
}

func (c *command) signal(ctx context.Context, code string) {
	body := fmt.Sprintf(`<rsp:Signal CommandId="%s"><rsp:Code>%s/signal/%s</rsp:Code></rsp:Signal>`, c.id, shellSpace, code)
	c.shell.tidy(ctx, request{action: actionSignal, shell: c.shell.id, body: body})
}
