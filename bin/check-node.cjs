// Loaded before anything else, since an older Node fails on the rest with an error that names no version.
const [major, minor] = process.versions.node.split(".").map(Number);

exports.tooOld =
  (major < 22 || (major === 22 && minor < 19)) &&
  `opencode-jev-router needs Node 22.19 or later, and this is ${process.version}.`;
