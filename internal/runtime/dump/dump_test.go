package dump_test

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stackless-go/stackless/internal/runtime/dump"
)

func TestParseURL(t *testing.T) {
	for address, want := range map[string]string{
		":6060":                   "http://localhost:6060/debug/async/",
		"[::1]:80/x":              "http://[::1]:80/x",
		"https://u:p@host/?key=1": "https://u:p@host/?key=1",
		"":                        "",
		"ftp://host":              "",
		"two words":               "",
		"/debug/async":            "",
	} {
		switch u, err := dump.ParseURL(address); {
		case err != nil && (want != "" || !strings.Contains(err.Error(), "write one like")):
			t.Errorf("%q: %v", address, err)
		case err == nil && u.String() != want:
			t.Errorf("%q became %v, want %q", address, u, want)
		}
	}
}

func TestFetchExplainsWhatIsWrong(t *testing.T) {
	says := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
	}
	for _, c := range []struct {
		handler http.HandlerFunc
		want    string
	}{
		{http.NotFound, "answered 404 Not Found: give the URL at which"},
		{func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }, "user:password@host"},
		{func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "did not answer in time"},
		{func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "cannot reach"},
		{func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "asyncdebug: no", http.StatusForbidden) }, "refused: no"},
		{says("<html>"), "does not serve a task dump"},
		{says(`{"cmdline":[]}`), "does not serve a task dump"},
		{says(""), "does not serve a task dump"},
		{says(`{"stackless_dump":2,"loops":{}}`), "serves version 2"},
		{says(`{"stackless_dump":1,"loo`), "broke off"},
	} {
		server := httptest.NewServer(c.handler)
		u, _ := dump.ParseURL(strings.Replace(server.URL, "//", "//user:secret@", 1))
		timeout := time.Minute
		if strings.Contains(c.want, "in time") {
			timeout = 10 * time.Millisecond
		}
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		_, err := dump.Fetch(ctx, u, dump.Query{}, false)
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), u.Host) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q with the address and no password", err, c.want)
		}
		cancel()
		server.Close()
	}
}

func TestFetchExplainsAnUntrustedCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	u, _ := dump.ParseURL(server.URL)
	if _, err := dump.Fetch(t.Context(), u, dump.Query{}, false); err == nil || !strings.Contains(err.Error(), "trust its issuer") {
		t.Errorf("got %v, want advice on the certificate", err)
	}
}

func sample(waiting int, fast, slow uint64) *dump.Dump {
	read := dump.Site{Func: "example.com/m/chat.read", File: "/src/chat/chat.go", Line: 7}
	return &dump.Dump{
		Lowered: true,
		Loops:   []dump.Loop{{ID: 1, Tasks: waiting + 2, Conns: waiting}},
		Groups: []dump.Group{
			{Count: 1, Status: dump.NotStarted, Stack: dump.Stack{Spawned: &dump.Site{Func: "main.main", File: "main.go", Line: 3}}},
			{Count: waiting, WaitsFor: "tcp read", Names: []dump.Name{{Name: "bob", Count: 2}}, Stack: dump.Stack{Sites: []dump.Site{read}}},
			{Count: 1, WaitsFor: "tcp read", Tasks: []dump.Task{{Waited: 61500 * time.Millisecond}}, Names: []dump.Name{{Name: "ann", Count: 1}}, Stack: dump.Stack{Sites: []dump.Site{read, read}}},
		},
		Delay: dump.Delay{Count: fast + slow, Buckets: []dump.Bucket{{UpperBound: time.Microsecond, Count: fast}, {UpperBound: time.Second, Count: fast + slow}}},
	}
}

func TestTopShowsChangesAndFitsTheScreen(t *testing.T) {
	top := sample(30, 1000, 10).Top(sample(10, 1000, 0))
	want := `32 tasks on 1 loop: 0 ready, 0 timers, 30 connections (lowered build)
wake to run: median ≤ 1s, 99% ≤ 1s, slowest ≤ 1s

   TASKS   CHANGE  STATE        FUNCTION   LINE       LONGEST  NAMES
      31      +20  tcp read     chat.read  chat.go:7  1m1s     "bob" ×2, "ann" and 28 more
       1           not started  main.main  main.go:3
`
	if got := dump.Fit(top, 100, 24); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if got, want := dump.Fit(top, 22, 3), "32 tasks on 1 loop: 0…\nwake to run: median ≤…\nand 4 more lines\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestLongNamesAreCutBetweenCharacters(t *testing.T) {
	var g dump.Group
	g.AddName(strings.Repeat("é", 1000), 1)
	g.AddName(strings.Repeat("é", 2000), 1)
	if want := (dump.Name{Name: strings.Repeat("é", 98) + "…", Count: 2}); len(g.Names) != 1 || g.Names[0] != want {
		t.Errorf("got %v", g.Names)
	}
}

func TestAQuotedValueIsNotQuotedAgain(t *testing.T) {
	d := &dump.Dump{Inspected: []dump.Inspected{{Frames: []dump.Frame{{Variables: []dump.Variable{
		{Name: "valid", Value: "\"\ufffd\""}, {Name: "invalid", Value: "\x9b"},
	}}}}}}
	if text := d.Text(); !strings.Contains(text, "valid = \"\ufffd\"\n") || !strings.Contains(text, `invalid = "\x9b"`) {
		t.Errorf("got %q", text)
	}
}

func TestWhatAServerSendsStaysText(t *testing.T) {
	const escape = "\x1b]0;x\a\u009b\n"
	stack := dump.Stack{Sites: []dump.Site{{Func: escape, File: escape, Line: 1}}, Spawned: &dump.Site{Func: escape, File: escape, Line: 1}}
	task := dump.Task{ID: escape, Name: escape, Peer: escape, Lock: escape, Holder: &dump.Holder{ID: escape, Name: escape}}
	ended := dump.Task{Holder: &dump.Holder{Ended: true, Spawned: stack.Spawned}}
	d := &dump.Dump{
		Inspected: []dump.Inspected{{Task: task, State: escape, Frames: []dump.Frame{{Site: stack.Sites[0], Variables: []dump.Variable{{Name: escape, Type: escape, Value: escape}}}}}},
		Query:     dump.Query{Name: escape, Task: escape},
		Deadlocks: []dump.Deadlock{{Tasks: []dump.CycleTask{{Task: task, WaitsFor: escape, Stack: stack}}}},
		Loops:     []dump.Loop{{Stuck: &dump.Stall{Name: escape, Stack: stack}}},
		Groups:    []dump.Group{{Depth: -1, Tasks: []dump.Task{task, ended}, WaitsFor: escape, Names: []dump.Name{{Name: escape}}, Stack: stack}, {Depth: 1 << 30, Status: escape}},
		Frames:    []dump.Frames{{Func: escape}},
	}
	if text := d.Text() + d.Top(d); strings.ContainsAny(text, "\x1b\a\u009b") || len(text) > 4000 {
		t.Errorf("got %q", text)
	}
}
