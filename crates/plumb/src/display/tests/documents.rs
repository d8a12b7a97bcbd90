use proptest::prelude::*;
use pulldown_cmark::{Event as Piece, Options, Parser, Tag, TagEnd};

use super::*;

/// A preview in which `text` is a name, a key, a value, a reason, a warning and an error.
fn hostile(text: &str) -> Run {
    let mut run = Run::new(true);
    let [edited, failed] = [text, "other"].map(|name| run.subject(None, CONFIG_MAP, name));
    let side = |value: String| Some(map(json!({"data": {text: value}})));
    let step =
        step(&edited, Op::Replace, side(format!("{text}\na\nb")), side(format!("{text}\na\nc")));
    run.take(Step { reasons: vec![text.into()], ..step });
    run.end(&failed, Outcome::Failed(Problem::new(text).detail(text).hint(text)));
    let message = text.into();
    run.emit(Event::Diagnostic(Diagnostic { severity: Severity::Warning, urn: None, message }));
    run
}

fn comment(run: &Run) -> String {
    markdown::plan("preview of shop/dev", &run.model, Detail::Values, None)
}

/// What a Markdown parser finds outside code blocks.
fn prose(markdown: &str) -> Vec<Piece<'_>> {
    let mut is_code = false;
    let mut pieces: Vec<_> = Parser::new_ext(markdown, Options::all()).collect();
    pieces.retain(|piece| {
        is_code |= matches!(piece, Piece::Start(Tag::CodeBlock(_)));
        is_code &= !matches!(piece, Piece::End(TagEnd::CodeBlock));
        !is_code
    });
    pieces
}

fn page(run: &Run) -> String {
    let (model, outline) = (&run.model, &Outline::default());
    page::render(&page::Page { title: "preview", model, outline, pass: None, failure: None })
}

#[test]
fn a_comment_lists_what_is_lost_first_and_no_secret() {
    insta::assert_snapshot!(comment(&plan()));
}

#[test]
fn a_comment_on_a_large_plan_fits_and_says_what_it_leaves_out() {
    let mut run = Run::new(true);
    for (number, op) in (0..6000).zip([Op::Create, Op::Delete].into_iter().cycle()) {
        let subject = run.subject(None, CONFIG_MAP, &format!("settings-{number}"));
        run.done(&subject, op);
    }
    let comment = comment(&run);
    assert!(comment.len() < 65_536, "{}", comment.len());
    assert!(comment.contains("3000 to create, 3000 to delete") && comment.contains("settings-0"));
    assert_eq!(comment.matches("more lines that a comment has no room for").count(), 2);
}

#[test]
fn a_page_shows_values_but_no_secret() {
    let page = page(&plan());
    assert!(page.contains("app.ini") && page.contains("[secret]") && !page.contains("hunter"));
}

proptest! {
    #[test]
    fn a_user_s_text_stays_text(
        text in "x(`{1,5}|~~~|</details>|</pre>|<script>|\\[a\\]\\(b\\)|@all|[\n\r\t \"'&#|\x1b\u{202e}]){0,8}"
    ) {
        let (run, harmless) = (hostile(&text), hostile("x"));
        let (shown, usual) = (comment(&run), comment(&harmless));
        // How many lines a block has decides whether it is folded.
        let [unfolded, usual] = [&shown, &usual].map(|it| it.replace("<details open>", "<details>"));
        prop_assert_eq!(prose(&unfolded), prose(&usual));

        let (html, usual) = (page(&run), page(&harmless));
        for tag in ["<script", "</pre", "</details"] {
            prop_assert_eq!(html.matches(tag).count(), usual.matches(tag).count());
        }
        prop_assert!(!(shown + &html).contains(|c| c != '\n' && text::is_unsafe(c)));
    }
}
