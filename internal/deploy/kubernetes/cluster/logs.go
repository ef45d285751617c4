package cluster

import (
	"bytes"
	"context"
	"io"
	"strconv"
	"strings"
)

// logBytes bounds what is read of a log, however long its lines are.
const logBytes = 1 << 20

// LogQuery names the end of a container's log.
type LogQuery struct {
	Namespace, Pod, Container string
	// Previous asks for the log of the run before the container's last restart.
	Previous bool
	Lines    int
}

// Log returns the last lines of a container's log. They are whole, as part of a secret escapes masking.
func (c *Client) Log(ctx context.Context, query LogQuery) ([]string, error) {
	subject := "the log of pod " + query.Pod
	stream, err := c.rest.Get().AbsPath("/api/v1/namespaces", query.Namespace, "pods", query.Pod, "log").
		Param("container", query.Container).
		Param("previous", strconv.FormatBool(query.Previous)).
		Param("tailLines", strconv.Itoa(query.Lines)).
		SetHeader("Accept", "*/*").
		Stream(ctx)
	if err != nil {
		return nil, c.explain(ctx, subject, err)
	}
	defer stream.Close()
	text, err := io.ReadAll(io.LimitReader(stream, logBytes))
	if err != nil {
		return nil, c.explain(ctx, subject, err)
	}
	if len(text) == logBytes {
		text = text[:bytes.LastIndexByte(text, '\n')+1]
	}
	var lines []string
	for line := range strings.Lines(string(text)) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines[max(len(lines)-query.Lines, 0):], nil
}
