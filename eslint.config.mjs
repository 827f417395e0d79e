// A page joins its scripts into one, so each file names what it takes and gives in a comment.
const browser = `document window getComputedStyle requestAnimationFrame setTimeout
  Blob Option ResizeObserver URL`;
const rules = `eqeqeq no-const-assign no-dupe-keys no-implicit-coercion no-redeclare no-shadow no-undef
  no-unreachable no-unused-vars no-var prefer-const`;
const each = (names, value) => Object.fromEntries(names.split(/\s+/).map((name) => [name, value]));

export default [
  {
    files: ["src/**/*.js"],
    languageOptions: {ecmaVersion: 2019, sourceType: "script", globals: each(browser, "readonly")},
    rules: each(rules, "error"),
  },
];
