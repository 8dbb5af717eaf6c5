pub fn split(text: &str) -> Vec<String> {
    let pieces = text.split_whitespace();
    pieces.map(str::to_owned).collect()
}
