// Package render visualizes a plan or a run as text for a terminal, as Mermaid or
// Graphviz DOT source, as an SVG image, or as a self-contained HTML page.
//
// Each format is a function that takes an [io.Writer] and a [Subject]. It returns
// an error only if the writer fails or the subject is nil. The output is
// deterministic, and both its size and the running time are proportional to the
// size of the job.
//
// Every format escapes task keys, parameters and error messages. [Printable]
// escapes any other string that an application writes to a terminal.
package render
