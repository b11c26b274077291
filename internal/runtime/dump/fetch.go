package dump

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// DefaultPath is where the handler is looked for if an address has no path.
const DefaultPath = "/debug/async/"

// maxBytes is far more than any program's dump, in which equal tasks are grouped.
const maxBytes = 256 << 20

// maxRefusalBytes bounds the handler's reason for not giving a dump.
const maxRefusalBytes = 500

// ParseURL completes the address of a program's handler. The scheme defaults to
// http, the host to localhost, and the path to [DefaultPath].
func ParseURL(address string) (*url.URL, error) {
	full := address
	if !strings.Contains(full, "://") {
		full = "http://" + full
	}
	u, err := url.Parse(full)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, fmt.Errorf("%q is not an HTTP address: write one like http://localhost:6060%s", address, DefaultPath)
	}
	if u.Hostname() == "" {
		u.Host = "localhost" + u.Host
	}
	if u.Path == "" {
		u.Path = DefaultPath
	}
	return u, nil
}

// Fetch gets the dump that q asks for from the handler at u. If live is set, the program measures
// wake-to-run delays for a while, for the next dump to show.
func Fetch(ctx context.Context, u *url.URL, q Query, live bool) (*Dump, error) {
	target, query := *u, u.Query()
	query.Set("format", "json")
	q.AddTo(query)
	if live {
		query.Set("live", "1")
	}
	target.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	where := u.Redacted()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, unreachable(where, err)
	}
	defer func() { _ = response.Body.Close() }()

	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes)) // the status is enough without it
		if reason, ok := strings.CutPrefix(strings.TrimSpace(string(text)), "asyncdebug: "); ok {
			return nil, fmt.Errorf("%s refused: %s", where, printable(reason))
		}
	}
	const cure = "give the URL at which the program mounts asyncdebug.Handler()"
	switch status := response.StatusCode; status {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, fmt.Errorf("%s answered %d %s: if it wants a password, write it as user:password@host", where, status, http.StatusText(status))
	default:
		return nil, fmt.Errorf("%s answered %d %s: %s", where, status, http.StatusText(status), cure)
	}
	d := new(Dump)
	switch err := json.NewDecoder(io.LimitReader(response.Body, maxBytes)).Decode(d); {
	case ctx.Err() != nil:
		return nil, unreachable(where, ctx.Err())
	case d.Version > Version:
		return nil, fmt.Errorf("%s serves version %d of the dump, and this tool reads version %d: use the program's own, with go tool stackless", where, d.Version, Version)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("the answer from %s broke off, or is longer than %d MiB: try again", where, maxBytes>>20)
	case err != nil || d.Version != Version:
		return nil, fmt.Errorf("%s does not serve a task dump: %s", where, cure)
	case q != Query{} && d.Query == Query{}:
		return nil, fmt.Errorf("%s ignored the choice of tasks: build the program with this version of stackless", where)
	}
	return d, nil
}

func unreachable(where string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s did not answer in time: check the port, or raise -timeout", where)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("cannot trust %s: %w\nUse a name that its certificate has, and trust its issuer: on Linux, set SSL_CERT_FILE", where, err)
	}
	return fmt.Errorf("cannot reach %s: %w\nCheck that the program is running, and serves HTTP at that address", where, err)
}
