//! Brings a new draft into a folder whose files the user may have edited.
//!
//! The folder keeps the last draft as it was made. What differs from that in a file is the user's, and what differs
//! from it in the new draft is the header's.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, Item, TableLike};

use crate::diagnostic::{Diagnostic, Origin, Source};
use crate::front::yaml::{self, Node};
use crate::{output, source};

const LAST_DRAFT: &str = ".layergen-import";
const FORMAT: u32 = 1;
const LARGEST: u64 = 64 << 20;

#[derive(Default, Serialize, Deserialize)]
struct LastDraft {
    format: u32,
    #[serde(default)]
    files: BTreeMap<String, String>,
}

/// Gives a line for each change. Nothing is written unless all files could be merged.
pub(crate) fn write(folder: &Path, files: BTreeMap<String, String>) -> Result<Vec<String>, Diagnostic> {
    let last = match read(&folder.join(LAST_DRAFT))? {
        None => LastDraft::default(),
        Some(text) => serde_json::from_str(&text)
            .ok()
            .filter(|it: &LastDraft| it.format == FORMAT)
            .ok_or_else(|| {
                Diagnostic::error(
                    &Origin::path(&folder.join(LAST_DRAFT)),
                    "this is damaged, or from a newer layergen",
                )
            })?,
    };
    let (mut merged, mut changes) = (Vec::new(), Vec::new());
    for (name, new) in &files {
        let (path, base) = (folder.join(name), last.files.get(name).map(String::as_str));
        let text = match read(&path)? {
            None => new.clone(),
            Some(ours) if name.ends_with(".yml") => merge_yaml(&path, base, &ours, new, &mut changes)?,
            Some(ours) if Some(&*ours) == base => new.clone(),
            Some(ours) => merge_toml(&path, base.unwrap_or_default(), &ours, new)?,
        };
        merged.push((path, text));
    }
    let record = serde_json::to_string_pretty(&LastDraft { format: FORMAT, files }).expect("plain data");
    merged.push((folder.join(LAST_DRAFT), record + "\n"));
    for (path, text) in merged {
        output::replace(&path, &text)?;
    }
    Ok(changes)
}

fn read(path: &Path) -> Result<Option<String>, Diagnostic> {
    if path.exists() { Ok(Some(source::read(path, LARGEST)?.text.replace("\r\n", "\n"))) } else { Ok(None) }
}

fn merge_toml(path: &Path, base: &str, ours: &str, new: &str) -> Result<String, Diagnostic> {
    fn merge(base: Option<&dyn TableLike>, ours: &mut dyn TableLike, new: &dyn TableLike) {
        let is_same = |one: &Item, other: &Item| one.to_string().trim() == other.to_string().trim();
        for (key, new) in new.iter() {
            let base = base.and_then(|base| base.get(key));
            match (ours.get_mut(key), base) {
                (None, None) => _ = ours.insert(key, new.clone()),
                (Some(ours), _) if ours.is_table_like() => {
                    if let (Some(ours), Some(new)) = (ours.as_table_like_mut(), new.as_table_like()) {
                        merge(base.and_then(Item::as_table_like), ours, new);
                    }
                }
                (Some(ours), Some(base)) if is_same(ours, base) => *ours = new.clone(),
                _ => {}
            }
        }
        for (key, base) in base.iter().flat_map(|base| base.iter()) {
            if !new.contains_key(key) && ours.get(key).is_some_and(|ours| is_same(ours, base)) {
                ours.remove(key);
            }
        }
    }
    let [base, ours, new] = [base, ours, new].map(|text| {
        text.parse::<DocumentMut>().map_err(|cause| Diagnostic::error(&Origin::path(path), cause))
    });
    let mut ours = ours?;
    merge(Some(base?.as_table()), ours.as_table_mut(), new?.as_table());
    Ok(ours.to_string())
}

/// YAML without its places.
#[derive(Clone, PartialEq)]
enum Tree {
    Text(String),
    List(Vec<Self>),
    Map(Vec<(String, Self)>),
}

struct Document<'a> {
    /// Such as `function gzopen`.
    title: String,
    text: &'a str,
    tree: Tree,
}

/// Also gives the comments before the first.
fn documents<'a>(path: &Path, text: &'a str) -> Result<(&'a str, Vec<Document<'a>>), Diagnostic> {
    let (source, ranges) = (Arc::new(Source { path: path.into(), text: text.into() }), yaml::split(text));
    let mut all = Vec::new();
    for range in &ranges {
        if let Some(map) = yaml::document(&source, range.clone())? {
            let kind = if map.text("type") == Some("function") { "function" } else { "type" };
            let title = format!("{kind} {}", map.text("name").unwrap_or_default());
            all.push(Document { title, text: &text[range.clone()], tree: Tree::of(&Node::Map(map)) });
        }
    }
    Ok((&text[..ranges.first().map_or(text.len(), |first| first.start)], all))
}

fn merge_yaml(
    path: &Path,
    base: Option<&str>,
    ours: &str,
    new: &str,
    changes: &mut Vec<String>,
) -> Result<String, Diagnostic> {
    let ((_, base), (our_head, ours), (head, new)) =
        (documents(path, base.unwrap_or_default())?, documents(path, ours)?, documents(path, new)?);
    let [in_base, in_ours, in_new] =
        [&base, &ours, &new].map(|all| HashMap::<_, _>::from_iter(all.iter().map(|it| (&it.title, it))));
    let is_drafted = |line: &&str| {
        *line == "#"
            || line.starts_with("#   ")
            || ["# A draft", "# Not "].iter().any(|it| line.starts_with(it))
    };
    let mut text = String::from_iter(
        head.lines().chain(our_head.lines().filter(|it| !is_drafted(it))).flat_map(|line| [line, "\n"]),
    );
    let mut add = |document: &str| {
        text += if document.starts_with(['-', '#']) && !document.starts_with("- ") { "" } else { "---\n" };
        text.extend([document.trim_end_matches('\n'), "\n"]);
    };
    for Document { title, text, tree } in &new {
        match (in_base.get(title).map(|it| &it.tree), in_ours.get(title)) {
            (None, None) => {
                changes.push(format!("added {title}"));
                add(text);
            }
            // The user has taken it out, or moved it to another file.
            (Some(base), None) => changes.extend(
                (base != tree).then(|| format!("changed {title}, which is not in {}", path.display())),
            ),
            (base, Some(ours)) if base == Some(tree) || ours.tree == *tree => add(ours.text),
            (_, Some(ours))
                if in_base.get(title).is_some_and(|base| base.text.trim() == ours.text.trim()) =>
            {
                changes.push(format!("changed {title}"));
                add(text);
            }
            (base, Some(ours)) => {
                add(&Tree::merge("", base, Some(&ours.tree), Some(tree)).unwrap_or(tree.clone()).document());
                add(&commented("Before the header changed this, it was:", ours.text));
                changes.push(format!(
                    "changed {title}, keeping your notes; your earlier text follows it as a comment"
                ));
            }
        }
    }
    for document in ours.iter().filter(|it| !in_new.contains_key(&it.title)) {
        let Some(base) = in_base.get(&document.title) else {
            add(document.text);
            continue;
        };
        changes.push(format!("removed {}", document.title));
        if base.text.trim() != document.text.trim() {
            add(&commented("The header no longer has this:", document.text));
        }
    }
    Ok(text)
}

fn commented(heading: &str, text: &str) -> String {
    [heading].into_iter().chain(text.lines()).map(|line| format!("# {line}\n")).collect()
}

impl Tree {
    fn of(node: &Node) -> Self {
        match node {
            Node::Null => Self::List(Vec::new()),
            Node::Text(text) => Self::Text(text.clone()),
            Node::List(items) => Self::List(items.iter().map(Self::of).collect()),
            Node::Map(map) => {
                Self::Map(map.entries.iter().map(|it| (it.key.clone(), Self::of(&it.value))).collect())
            }
        }
    }

    fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(entries) = self else { return None };
        entries.iter().rfind(|entry| entry.0 == key).map(|entry| &entry.1)
    }

    /// Where both have changed one thing, the user decides a note and the header all else.
    fn merge(key: &str, base: Option<&Self>, ours: Option<&Self>, new: Option<&Self>) -> Option<Self> {
        match (ours, new) {
            _ if ours == base => new.cloned(),
            _ if new == base => ours.cloned(),
            (Some(ours @ Self::Map(our_entries)), Some(new @ Self::Map(entries))) => {
                let keys = entries.iter().chain(our_entries.iter().filter(|(key, _)| new.get(key).is_none()));
                let merge =
                    |key| Self::merge(key, base.and_then(|base| base.get(key)), ours.get(key), new.get(key));
                Some(Self::Map(keys.filter_map(|(key, _)| Some((key.clone(), merge(key)?))).collect()))
            }
            (Some(Self::List(ours)), Some(Self::List(new))) => {
                let base = if let Some(Self::List(base)) = base { &base[..] } else { &[] };
                let merge = |item: &Self| {
                    let place_in =
                        |list: &[Self]| list.iter().position(|other| other.get("name") == item.get("name"));
                    // The user may have renamed it.
                    let our_place = if ours.len() == base.len() { place_in(base) } else { place_in(ours) };
                    let Some(place) = our_place else { return Some(item.clone()) };
                    Self::merge(key, place_in(base).map(|place| &base[place]), Some(&ours[place]), Some(item))
                };
                Some(Self::List(new.iter().filter_map(merge).collect()))
            }
            _ if key == "desc" => ours.cloned(),
            _ => new.cloned(),
        }
    }

    fn document(&self) -> String {
        let mut text = String::from("---\n");
        let Self::Map(entries) = self else { return text };
        for (key, value) in entries {
            text += &match value {
                Self::List(items) if !items.is_empty() => {
                    format!(
                        "{key}:\n{}",
                        String::from_iter(items.iter().map(|item| format!("  - {}\n", item.flow())))
                    )
                }
                _ => format!("{key}: {}\n", value.flow()),
            };
        }
        text
    }

    fn flow(&self) -> String {
        match self {
            Self::Text(text) => super::text::scalar(text),
            Self::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(Self::flow)).join(", ")),
            Self::Map(entries) => {
                format!(
                    "{{ {} }}",
                    Vec::from_iter(entries.iter().map(|(key, it)| format!("{key}: {}", it.flow())))
                        .join(", ")
                )
            }
        }
    }
}
