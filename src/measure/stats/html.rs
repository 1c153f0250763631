//! Statistics as one page that loads nothing and runs no script.

use super::{Group, Statistics};
use crate::measure::rate::percent;

impl Statistics {
    pub fn html(&self) -> String {
        let figure = |(name, value): (&str, String)| {
            let (main, counts) = value.split_at(value.find(" (").unwrap_or(value.len()));
            format!(
                "<div><dt>{name}</dt><dd>{}<small>{}</small></dd></div>",
                escape(main),
                escape(counts)
            )
        };
        let figures: String = self.figures().into_iter().map(figure).collect();
        let mut body = format!("<p>{}</p>\n<dl>{figures}</dl>\n", escape(&self.headline()));
        for (advice, command) in self.offers() {
            body +=
                &format!("<aside>{} <code>{}</code></aside>\n", escape(&advice), escape(&command));
        }
        if !self.muted.is_empty() {
            let muted = escape(&self.muted.join(", "));
            body += &format!("<aside>Muted by <code>review.mute</code>: {muted}</aside>\n");
        }
        if self.acted_upon.of > 0 {
            // The list is laid out from the right, so that it opens scrolled to the latest week.
            let weeks: String = self.by_week.iter().rev().map(column).collect();
            body +=
                &format!("<h2>Acted upon, by week</h2>\n<ol>{weeks}</ol>\n<div class=\"groups\">");
            for (name, groups) in self.breakdowns() {
                let rows: String = groups.iter().map(row).collect();
                body += &format!("<section><h2>By {name}</h2><table>{rows}</table></section>\n");
            }
            body += "</div>";
        }
        include_str!("page.html").replacen("<!-- figures -->", &body, 1)
    }
}

fn column(Group { name, acted_upon }: &Group) -> String {
    let height = acted_upon.share().unwrap_or(0.0) * 100.0;
    format!(
        "<li title=\"Week of {name}\"><b>{}</b><span class=\"track\"><span style=\"height:{height:.0}%\">\
         </span></span>{}/{}<time datetime=\"{name}\">{}</time></li>",
        percent(acted_upon.share()),
        acted_upon.count,
        acted_upon.of,
        name.split_once('-').map_or("", |(_, month_and_day)| month_and_day),
    )
}

fn row(Group { name, acted_upon }: &Group) -> String {
    let width = acted_upon.share().unwrap_or(0.0) * 100.0;
    format!(
        "<tr><th scope=\"row\">{}</th><td><span class=\"track\"><span style=\"width:{width:.0}%\">\
         </span></span></td><td>{acted_upon}</td></tr>",
        escape(name),
    )
}

fn escape(text: &str) -> String {
    let text = crate::report::plain(text);
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
