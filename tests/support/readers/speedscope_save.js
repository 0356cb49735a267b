// Runs inside speedscope's page. It has speedscope import a file and save what it understood, and
// leaves that in the document, where `chromium --dump-dom` shows it.
function importAndSave(name, base64) {
  window.Blob = class extends Blob {
    constructor(parts, options) {
      super(parts, options);
      document.body.dataset.saved = encodeURIComponent(parts[0]);
    }
  };
  HTMLAnchorElement.prototype.click = () => {};
  speedscope.loadFileFromBase64(name, base64);
  const poll = setInterval(() => {
    window.dispatchEvent(new KeyboardEvent("keydown", {key: "s", ctrlKey: true}));
    if (document.body.dataset.saved) clearInterval(poll);
  }, 50);
}
