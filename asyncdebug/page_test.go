//go:build unix

package asyncdebug_test

import (
	"fmt"
	"testing"

	"github.com/stackless-go/stackless/internal/stamp"
	"github.com/stackless-go/stackless/internal/testing/browser"
	"github.com/stackless-go/stackless/internal/testing/tooltest"
)

func TestPageInChromium(t *testing.T) {
	tooltest.PlainOnly(t) // the page is the same in every build
	browser.Run(t, map[string]func(*testing.T, *browser.Tab){
		"stopped": testStopped, "frozen": testFrozen, "slow dump": testSlowDump, "clicks": testClicks, "filter": testFilter,
		"focus": testFocus, "held loop": testHeldLoop, "restart": testRestart, "pause": testPause, "reload": testReload,
		"links": testLinks, "cross-site": testCrossSite, "text": testTextStaysText, "connection": testStuckConnection, "deadlock": testDeadlock,
	})
}

func TestVariablesInChromium(t *testing.T) {
	if !stamp.Lowered {
		t.Skip("only a lowered build has variables")
	}
	browser.Run(t, map[string]func(*testing.T, *browser.Tab){"session": func(t *testing.T, tab *browser.Tab) {
		tab.Open(startProgram(t, "connection").url + "variables")
		chooseFirstTask(tab)
		tab.WaitFor(`$$(".variable").some(v => v.firstChild.innerText == "user string" && v.lastChild.innerText.startsWith('"</script><img src=x'))`)
		tab.WaitFor(`!$("img") && $(".frame").innerText.startsWith("asyncdebug_test.session") && $("nav a").search.includes("variables=1")`)
		tab.Screenshots("variables")
		tab.Eval(`window.before = $$(".variable")`) // a selection lasts as long as its node
		awaitUpdate(tab)
		equal(t, tab.Eval(`before.filter(v => v.isConnected && v.innerText.startsWith("user string")).length == 2`), true)
		tab.Click(`$("#all")`)
		tab.WaitFor(`$("#variables").innerText == "" && !$("nav a").search.includes("variables")`)
	}})
}

func chooseFirstTask(tab *browser.Tab) {
	tab.WaitFor(`!!$("#tree summary")`)
	tab.Click(`$("#tree summary")`)
	tab.Click(`$(".task a")`)
}

const (
	statusHas = `$("#status").innerText.includes(%q)`
	clientRow = `$$("#tree summary").find(row => row.innerText.includes("asyncdebug_test.client"))`
	crowdRow  = `$$("#tree summary").find(row => row.innerText.includes("asyncdebug_test.visitor"))`
)

// watch starts a program with the scenes, and opens its page.
func watch(t *testing.T, tab *browser.Tab, scenes ...string) *program {
	p := startProgram(t, scenes...)
	tab.Open(p.url)
	tab.WaitFor(statusHas, "Updated")
	return p
}

// awaitUpdate returns once another dump has been drawn.
func awaitUpdate(tab *browser.Tab) {
	tab.WaitFor("dumps.at(-1).time != %q", tab.Eval("dumps.at(-1).time"))
}

func testStopped(t *testing.T, tab *browser.Tab) {
	p := watch(t, tab, "clients")
	tab.Eval(`getSelection().selectAllChildren(` + clientRow + `.querySelector(".code"))`)
	p.do("begin/crowd")
	tab.WaitFor(`!!` + crowdRow + ` && getSelection().toString() == "asyncdebug_test.client"`)
	p.stop()
	tab.WaitFor(statusHas, "does not answer")
	tab.WaitFor(`getSelection().toString() == "asyncdebug_test.client"`)
	tab.Screenshots("stopped")
}

func testFrozen(t *testing.T, tab *browser.Tab) {
	p := watch(t, tab, "clients")
	thaw := p.freeze()
	tab.WaitFor(statusHas, "does not answer")
	tab.Eval(`{ const now = performance.now.bind(performance); performance.now = () => now() + 20_000 }`) // as if it were that long
	tab.Eval(`lastCost = 0`)                                                                              // under load, the dump before may really have been costly
	thaw()
	tab.WaitFor(statusHas, "Updated")
	// A freeze is not taken for a costly dump, after which the page would put off the next.
	equal(t, tab.Eval(`/next in \d\d/.test($("#status").innerText)`), false)
	p.do("begin/crowd")
	tab.WaitFor(`!!` + crowdRow)
}

func testSlowDump(t *testing.T, tab *browser.Tab) {
	watch(t, tab, "clients").do("slow")
	tab.WaitFor(statusHas, "is still taking a dump")
}

func testClicks(t *testing.T, tab *browser.Tab) {
	watch(t, tab, "clients")
	for i := range 60 {
		release := tab.Press(clientRow + `.querySelector(".count")`)
		if i%31 == 0 {
			awaitUpdate(tab)
		}
		if release(); tab.Eval(clientRow+".parentNode.open") != (i%2 == 0) {
			t.Fatalf("click %d was lost", i+1)
		}
	}
}

func testFilter(t *testing.T, tab *browser.Tab) {
	watch(t, tab, "clients", "crowd")
	tab.Paste("#filter", "SLEEP visitor")
	tab.WaitFor(`$$("#tree summary").length == 1 && !!` + crowdRow)
	tab.Paste("#filter", " ")
	tab.Paste("#name", "client-150")
	tab.WaitFor(`$$("#tree summary").length == 1 && /^1\s.*client-150\s/s.test(` + clientRow + `.innerText)`)
	tab.Paste("#name", "client-201")
	tab.WaitFor(`$("#tree").innerText == "No task matches."`)
}

func testFocus(t *testing.T, tab *browser.Tab) {
	p := watch(t, tab, "crowd", "clients")
	tab.Eval(clientRow + ".focus()") // by keyboard, with the pointer elsewhere
	tab.PressEnter()
	top := tab.Eval("document.activeElement.getBoundingClientRect().top")
	staysAfter := func(action, result string) {
		t.Helper()
		p.do(action)
		tab.WaitFor("%s", result)
		got := tab.Eval(`{ const row = ` + clientRow + `; [row == document.activeElement, row.parentNode.open, row.getBoundingClientRect().top] }`)
		equal(t, fmt.Sprint(got), fmt.Sprint([]any{true, true, top}))
	}
	staysAfter("end-oldest", `!`+crowdRow+`?.innerText.startsWith("1,234")`)
	staysAfter("begin/crowd", crowdRow+`.innerText.startsWith("1,234")`)
	staysAfter("begin/hog", `document.body.innerText.includes("is stuck")`)
}

func testHeldLoop(t *testing.T, tab *browser.Tab) {
	watch(t, tab, "clients", "hog")
	const seconds = `+document.body.innerText.match(/has held it for at least ([\d.]+) s/)[1]`
	tab.WaitFor(seconds + " >= 1.5")
	before := tab.Eval(seconds)
	tab.Reload() // it is the program that knows
	tab.WaitFor(statusHas, "Updated")
	equal(t, tab.Eval(seconds+" > %v", before), true)
	equal(t, tab.Eval(`!$("img")`), true)
	tab.Screenshots("stuck")
}

func testRestart(t *testing.T, tab *browser.Tab) {
	p := watch(t, tab, "crowd")
	awaitUpdate(tab)
	p.stop()
	startProgramAt(t, p.address, "clients")
	tab.WaitFor(`$("#tiles .value").innerText == "200"`)
	// The chart has no point from when there were more tasks.
	equal(t, tab.Eval(`[...$("#tiles polyline").points].every((point, _, all) => point.y >= all.at(-1).y)`), true)
	tab.WaitFor(`$("header").innerText.includes("restarted")`)
}

func testPause(t *testing.T, tab *browser.Tab) {
	p := watch(t, tab, "clients")
	tab.Click(`$("#pause")`)
	tab.WaitFor(statusHas, "Paused")
	p.do("begin/crowd")
	tab.Eval(`new Promise(done => setTimeout(done, 1500))`)
	equal(t, tab.Eval(statusHas+` && !`+crowdRow, "Paused"), true)
	tab.Click(`$("#pause")`)
	tab.WaitFor(statusHas+` && !!`+crowdRow, "Updated")
}

func testReload(t *testing.T, tab *browser.Tab) {
	watch(t, tab, "clients", "crowd")
	tab.Paste("#filter", "visitor & é#")
	tab.Reload()
	tab.WaitFor(`$("#filter").value == "visitor & é#" && $("#tree").innerText == "No task matches."`)
	tab.Paste("#filter", "client")
	tab.Paste("#name", "client-150")
	tab.Reload()
	tab.WaitFor(`$("#name").value == "client-150" && /^1\s/.test(` + clientRow + `.innerText)`)
}

func testLinks(t *testing.T, tab *browser.Tab) {
	p := startProgram(t, "clients")
	tab.Open(p.url + "?token=x%26y&format=html")
	tab.WaitFor(`$$("nav a").map(a => new URL(a.href).searchParams).map(q => q.get("token") + q.getAll("format")).join() ==
		"x&ytext,x&yjson,x&ypprof,x&ytrace"`)
	tab.Click(`$("nav a")`)
	tab.WaitFor(`document.body.innerText.startsWith("200 tasks") && location.search.includes("token=x%%26y")`)
}

func testCrossSite(t *testing.T, tab *browser.Tab) {
	p := startProgram(t, "clients")
	tab.Open("data:text/html,<a href='" + p.url + "?format=text'>a link on another site</a>")
	tab.Click(`$("a")`)
	tab.WaitFor(`document.body.innerText.includes("another site may not")`)
}

func testTextStaysText(t *testing.T, tab *browser.Tab) {
	watch(t, tab, "markup", "crowd")
	tab.WaitFor(clientRow+`.textContent.includes(%q)`, `</script><img src=x onerror="document.title='bad'">\u202e\u000a`)
	tab.WaitFor(`!$("img") && document.title.startsWith("Tasks") && $("#tiles .value").innerText == "1,235" && $("#build").innerText.startsWith("plain")`)
}

func testStuckConnection(t *testing.T, tab *browser.Tab) {
	p := watch(t, tab, "connection", "crowd")
	tab.Eval(`$("#waited").value = "1h", $("#waited").dispatchEvent(new Event("input", {bubbles: true}))`)
	tab.WaitFor(`$("#tree").innerText == "No task matches."`)
	tab.Open(p.url + "?waited=1100ms&filter=tcp")
	tab.WaitFor(`$("#waited").value == "1100ms" && $$("#tree summary").length == 1 && parseFloat($("#tree .waited").innerText) >= 1.1`)
	tab.Click(`$("#tree summary")`)
	const line = `/^session has waited [\d. mins]+ for peer %s$/.test($(".task").innerText)`
	tab.WaitFor(line, p.address)
	tab.Click(`$(".task a")`)
	tab.WaitFor(`$("#heading").innerText.startsWith("Task 0x") && !$(".searching") && `+line, p.address)
	tab.WaitFor(`$("#variables").innerText.includes("only if the program serves asyncdebug.HandlerWithVariables()")`)
	tab.Eval("history.back()")
	tab.WaitFor(`$("#heading").innerText == "Task tree" && $("#filter").value == "tcp"`)

	tab.Open(p.url + "variables?name=session")
	chooseFirstTask(tab)
	tab.WaitFor(`$("#variables").innerText.includes("A plain build does not describe variables")`)
	tab.Reload()
	tab.WaitFor(`$("#variables").innerText.includes("A plain build does not describe variables")`)
}

func testDeadlock(t *testing.T, tab *browser.Tab) {
	watch(t, tab, "deadlock", "clients", "connection", "crowd")
	tab.WaitFor(`$("#alarm").innerText == "deadlock" && $("#alerts").innerText.includes("2 tasks wait for each other")`)
	tab.Click(`$("#expand")`)
	tab.Screenshots("deadlock")
	// The holder of the first task's lock is the second task.
	holder := tab.Eval(`$$("#alerts .task")[1].querySelector("a").href`)
	tab.Click(`$$("#alerts .task:first-child a")[1]`)
	tab.WaitFor(`location.href == %q && $$("#tree .task").length == 1 && $("#tree .task").innerText.includes(", held by ")`, holder)
}
