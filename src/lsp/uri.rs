//! File URIs and paths. Editors spell one file in many ways, so only paths are ever compared.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tower_lsp_server::gen_lsp_types::Uri;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// `None` for untitled buffers, diff views and whatever else is not a file.
pub fn to_path(uri: &Uri) -> Option<PathBuf> {
    let url = url::Url::parse(&uri.0).ok().filter(|url| url.scheme() == "file")?;
    url.to_file_path().ok()
}

/// The fully escaped spelling, which every editor reads.
pub fn from_path(path: &Path) -> Uri {
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let (start, rest) = match path.split_at_checked(2) {
        Some(("//", share)) => ("file://".to_owned(), share),
        Some((drive, rest)) if !drive.starts_with('/') => (format!("file:///{drive}"), rest),
        _ => ("file://".to_owned(), path.as_str()),
    };
    Uri(format!("{start}{}", utf8_percent_encode(rest, ESCAPED)))
}

/// The path without links and in the disk's letter case, as far as it exists.
pub fn canonical(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => canonical(folder).join(name),
        _ => path.to_owned(),
    })
}

pub fn to_file(uri: &Uri) -> Option<PathBuf> {
    to_path(uri).map(|path| canonical(&path))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn each_editors_spelling_names_the_same_file() {
        let path = Path::new("/o d+é[1]#@(x),=&%;:~.txt");
        for spelling in [
            "file:///o%20d+%c3%a9%5b1%5d%23@(x),=&%25;:~.txt",
            "file:///o%20d+%C3%A9[1]%23@(x),=&%25;:~.txt",
            "file:///o%20d%2B%C3%A9%5B1%5D%23%40%28x%29%2C%3D%26%25%3B%3A~.txt",
            &from_path(path).0,
        ] {
            assert_eq!(to_path(&Uri(spelling.into())).unwrap(), path);
        }
        assert_eq!(to_path(&Uri("untitled:Untitled-1".into())), None);
        assert_eq!(to_path(&Uri("git:/a.py?ref".into())), None);
    }

    #[test]
    fn a_drive_keeps_its_colon() {
        assert_eq!(from_path(Path::new("C:/a b")).0, "file:///C:/a%20b");
    }
}
