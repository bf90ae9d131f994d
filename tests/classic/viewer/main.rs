//! The terminal parser of hack-house's client. `viewer ROWS COLS` reads output on standard input,
//! and prints the cursor, each row's text, and then the style of each cell that holds a `@`.
use std::io::Read;

fn main() {
    let size: Vec<u16> = std::env::args().skip(1).map(|n| n.parse().unwrap()).collect();
    let mut output = Vec::new();
    std::io::stdin().read_to_end(&mut output).unwrap();
    let mut parser = vt100::Parser::new(size[0], size[1], 2000);
    parser.process(&output);

    let screen = parser.screen();
    println!("{} {}", screen.cursor_position().0, screen.cursor_position().1);
    for row in screen.rows(0, size[1]) {
        println!("{}", row.trim_end_matches(' '));
    }
    for (row, col) in (0..size[0]).flat_map(|row| (0..size[1]).map(move |col| (row, col))) {
        let cell = screen.cell(row, col).unwrap();
        if cell.contents() == "@" {
            let marks = [cell.bold(), cell.italic(), cell.underline(), cell.inverse()];
            println!("{:?} {:?} {:?}", cell.fgcolor(), cell.bgcolor(), marks);
        }
    }
}
