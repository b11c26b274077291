package asyncdebug

import (
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"strings"
	"sync"
)

var (
	//go:embed page.html
	pageMarkup string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// page holds no data: its script fetches dumps, and adds what they say as text nodes only.
var page = sync.OnceValue(func() string {
	return strings.NewReplacer("<style></style>", "<style>"+unixLines(pageStyle)+"</style>",
		"<script></script>", "<script>"+unixLines(pageScript)+"</script>").Replace(pageMarkup)
})

// pagePolicy lets the page use its own script and style, and nothing else.
func pagePolicy() string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(unixLines(text)))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return "default-src 'none'; connect-src 'self'; img-src data:; style-src " + hash(pageStyle) + "; script-src " + hash(pageScript)
}

// unixLines does what a browser does before it hashes, for a checkout with CRLF.
func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }
