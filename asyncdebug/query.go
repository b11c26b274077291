package asyncdebug

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/stackless-go/stackless/internal/runtime/dump"
)

// A Query chooses the tasks of a dump, among all that there are. A task must match
// every field that is set. The loops' counters, stalls and deadlocks are never left out.
type Query struct {
	// Name is a part of the task's name, in upper or lower case.
	Name string
	// Waited is the least time for which the task has been in its present wait.
	Waited time.Duration
	// Task is the ID that an earlier dump gave the task. Once the task has ended, another may get it.
	Task string

	// Variables adds the frames of the 10 chosen tasks that have waited longest, with the start of
	// each variable that their awaits have saved. Those may be secret. No method of a value is
	// called, and the contents of maps, of this library's types and of those of crypto are left
	// out. Only a lowered build has any.
	Variables bool
}

// Dump writes the chosen tasks as the function [Dump] does. It fails if Waited is
// negative or Task is not an ID.
func (q Query) Dump(w io.Writer) error {
	d, err := q.take()
	if err == nil {
		_, err = io.WriteString(w, d.Text())
	}
	return err
}

// DumpJSON writes the chosen tasks as the function [DumpJSON] does. It fails where [Query.Dump] does.
func (q Query) DumpJSON(w io.Writer) error {
	d, err := q.take()
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(d)
}

func (q Query) take() (*dump.Dump, error) {
	if err := dump.Query(q).Check(); err != nil {
		return nil, fmt.Errorf("asyncdebug: %w", err)
	}
	return takeDump(dump.Query(q)), nil
}

// queryOf reads a request's query. If that is not valid, or asks for variables despite
// noVariables, it answers the request.
func queryOf(w http.ResponseWriter, r *http.Request, noVariables error) (_ Query, ok bool) {
	q, err := dump.ParseQuery(r.URL.Query())
	switch {
	case err != nil:
		http.Error(w, "asyncdebug: "+err.Error(), http.StatusBadRequest)
	case q.Variables && noVariables != nil:
		http.Error(w, "asyncdebug: "+noVariables.Error(), http.StatusForbidden)
	default:
		return Query(q), true
	}
	return Query{}, false
}
