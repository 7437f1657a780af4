//! A diff as text, Markdown or JSON.

use std::fmt;

use serde_json::json;

use super::{Change, Diff};

/// The version of the JSON form.
const FORMAT: u32 = 1;

impl Change {
    /// `added function`
    fn heading(&self) -> String {
        format!("{:?} {:?}", self.change, self.kind).to_lowercase()
    }
}

impl Diff {
    pub(crate) fn verdict(&self) -> String {
        let breaks = self.changes.iter().filter(|change| change.breaking).count();
        let plural = |count| if count == 1 { "" } else { "s" };
        let (old, new, total) = (self.old_version, self.new_version, self.changes.len());
        let verdict = format!(
            "API {old} to {new}: {total} change{}, {breaks} ABI break{}",
            plural(total),
            plural(breaks)
        );
        if self.elsewhere == 0 {
            verdict
        } else {
            format!("{verdict}, and {} outside this subset", self.elsewhere)
        }
    }

    /// An object with `format`, `old_version`, `new_version`, `breaking` and `changes`.
    pub fn to_json(&self) -> String {
        let object = json!({
            "format": FORMAT,
            "old_version": self.old_version,
            "new_version": self.new_version,
            "breaking": self.is_breaking(),
            "changes": self.changes,
        });
        format!("{object:#}\n")
    }

    /// A heading and a table, for a pull request.
    pub fn to_markdown(&self) -> String {
        let escaped = |c: char| if "\\`*_[]<>|&~".contains(c) { format!("\\{c}") } else { c.into() };
        let rows = self.changes.iter().map(|change| {
            let detail: String = change.detail.chars().map(escaped).collect();
            format!(
                "| {} | {} | `{}` | {detail} |\n",
                if change.breaking { "**ABI break**" } else { "" },
                change.heading(),
                change.name
            )
        });
        let head =
            if self.changes.is_empty() { "" } else { "\n| | change | name | detail |\n|---|---|---|---|\n" };
        format!("### {}\n{head}{}", self.verdict(), rows.collect::<String>())
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for change in &self.changes {
            let (mark, colon) = (
                if change.breaking { "ABI break: " } else { "" },
                if change.detail.is_empty() { "" } else { ": " },
            );
            writeln!(f, "{mark}{} {}{colon}{}", change.heading(), change.name, change.detail)?;
        }
        writeln!(f, "{}", self.verdict())
    }
}
