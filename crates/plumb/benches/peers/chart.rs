//! A race as a bar chart in SVG, with a panel for each kind of work.

use crate::{
    race::{CREATE, DESTROY, NO_OP, Race},
    report::figure,
};

const LABELS: f64 = 190.0;
const PANEL: f64 = 230.0;
const LONGEST_BAR: f64 = 160.0;
const TOP: f64 = 62.0;
const LINE: f64 = 24.0;

pub(crate) fn draw(race: &Race) -> String {
    let acts = [CREATE, NO_OP, DESTROY];
    let creators = race.rows.iter().filter(|row| row.act == CREATE);
    let names = creators.map(|row| row.contender.as_str()).filter(|it| !it.starts_with("floor"));
    let names: Vec<_> = names.collect();
    let time = |name: &str, act| race.row(name, act)?.time();
    // One scale for all panels. Pulumi's bars would leave the others no length, so they are cut.
    let in_scale = names.iter().filter(|name| !name.starts_with("Pulumi"));
    let scale =
        in_scale.flat_map(|name| acts.map(|act| time(name, act))).flatten().fold(0.0, f64::max);

    let title = format!("{}: median seconds, less is better", race.suite.title(race.size));
    let mut parts = vec![text(12.0, 22.0, "bold", &title)];
    for (line, name) in names.iter().enumerate() {
        parts.push(text(12.0, TOP + LINE * line as f64 + 12.0, "normal", name));
    }
    for (panel, act) in acts.into_iter().enumerate() {
        let x = LABELS + PANEL * panel as f64;
        parts.push(text(x, TOP - 12.0, "bold", act));
        for (line, name) in names.iter().enumerate() {
            let Some(time) = time(name, act) else { continue };
            let (y, width) = (TOP + LINE * line as f64, LONGEST_BAR * (time / scale).min(1.0));
            let fill = if name.starts_with("plumb") { "#0969da" } else { "#8c959f" };
            parts.push(format!(
                r#"<rect x="{x}" y="{y}" width="{width:.1}" height="16" fill="{fill}"/>"#
            ));
            let cut = if time > scale { "» " } else { "" };
            parts.push(text(
                x + width + 6.0,
                y + 12.0,
                "normal",
                &format!("{cut}{}", figure(time)),
            ));
        }
    }
    let (width, height) =
        (LABELS + PANEL * acts.len() as f64, TOP + LINE * names.len() as f64 + 6.0);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%" height="100%" fill="#fff"/>
{}
</svg>
"##,
        parts.join("\n")
    )
}

fn text(x: f64, y: f64, weight: &str, content: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y}" font-weight="{weight}">{content}</text>"#)
}
