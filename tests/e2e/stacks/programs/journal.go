// Writes from a method of its own, through one that the compiler inlines.
package main

import "os"

type Journal struct{ file *os.File }

func (journal *Journal) put(line string) { journal.file.WriteString(line) }

//go:noinline
func (journal *Journal) Append() { journal.put("a line\n") }

func main() {
	file, _ := os.Create("data")
	journal := Journal{file}
	for range make([]int, 20000) {
		journal.Append()
	}
}
