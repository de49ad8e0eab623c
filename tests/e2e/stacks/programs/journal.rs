// Writes from a method of its own.
use std::io::Write;

struct Journal(std::fs::File);

impl Journal {
    #[inline(never)]
    fn append(&mut self) {
        self.0.write_all(b"a line\n").unwrap();
    }
}

fn main() {
    let mut journal = Journal(std::fs::File::create("data").unwrap());
    for _ in 0..20000 {
        journal.append();
    }
}
