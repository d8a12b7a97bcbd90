//! The dependency graph, as SVG.

use maud::{Markup, html};

use super::{
    clipped,
    layout::{Cell, Layout},
};
use crate::display::{
    Outline,
    text::{counted, printable},
    words,
};

const WIDTH: usize = 210;
const HEIGHT: usize = 40;
/// From one column to the next, and from one row.
const STRIDE: [usize; 2] = [WIDTH + 70, HEIGHT + 10];
const MARGIN: usize = 4;
/// What fits in a box.
const LETTERS: usize = 27;

pub(super) fn render(outline: &Outline, Layout { boxes, edges, .. }: &Layout) -> Markup {
    let extent = |axis: usize| boxes.iter().map(|it| corner(it)[axis]).max().unwrap_or_default();
    html! {
        p.faint { "Each needs what is to its left. A dashed line leads from a parent to its child." }
        div.canvas {
            svg width=(extent(0) + WIDTH + MARGIN) height=(extent(1) + HEIGHT + MARGIN) {
                @for (from, to, is_child) in edges {
                    path.child[*is_child] data-from=(from) data-to=(to) d=(curve(&boxes[*from], &boxes[*to])) {}
                }
                @for (at, cell) in boxes.iter().enumerate() { (draw(at, cell, outline)) }
            }
        }
    }
}

fn draw(at: usize, cell: &Cell, outline: &Outline) -> Markup {
    let ([x, y], first) = (corner(cell), &outline.0[cell.members[0]]);
    let name = match cell.members.len() {
        1 => first.urn.name().into(),
        count => counted(count, "resource"),
    };
    html! {
        g class=(cell.class) data-box=(at) tabindex="0" transform={ "translate(" (x) " " (y) ")" } {
            title { (printable(&format!("{} {name}", first.urn.type_token()))) }
            rect width=(WIDTH) height=(HEIGHT) rx="6" {}
            text.kind x="9" y="16" { (clipped(words::kind(&first.urn), LETTERS)) }
            text.name x="9" y="32" { (clipped(&name, LETTERS)) }
        }
    }
}

fn corner(Cell { column, row, .. }: &Cell) -> [usize; 2] {
    [MARGIN + column * STRIDE[0], MARGIN + row * STRIDE[1]]
}

fn curve(from: &Cell, to: &Cell) -> String {
    let ([x1, y1], [x2, y2]) = (corner(from), corner(to));
    let (x1, y1, y2) = (x1 + WIDTH, y1 + HEIGHT / 2, y2 + HEIGHT / 2);
    let middle = x1.midpoint(x2);
    format!("M{x1} {y1}C{middle} {y1} {middle} {y2} {x2} {y2}")
}
