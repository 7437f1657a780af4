//! The lists of layers that variables hold.

use std::os::unix::ffi::OsStrExt;

use zetrace_format::settings::Attachment;

use crate::capture::stream::Stream;

/// Those of the run's layers that attach in this way.
pub(super) fn files(attachment: Attachment) -> impl Iterator<Item = &'static [u8]> {
    Stream::attached_by(attachment).map(|stream| stream.layer.settings.library.as_os_str().as_bytes())
}

/// The items of a list, and of `wanted` those that it lacks. `None` if it lacks none.
pub(super) fn lacking<'a>(
    list: &'a [u8],
    separator: u8,
    wanted: impl Iterator<Item = &'static [u8]>,
) -> Option<[Vec<&'a [u8]>; 2]> {
    let items = Vec::from_iter(list.split(|&byte| byte == separator).filter(|item| !item.is_empty()));
    let missing =
        Vec::from_iter(wanted.filter(|item| !items.contains(item)).map(|item| -> &'a [u8] { item }));
    if missing.is_empty() { None } else { Some([items, missing]) }
}

pub(super) fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or_default()
}
