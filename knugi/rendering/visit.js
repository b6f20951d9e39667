// What a visitor sees of a page. This runs in a world of its own, where the page's scripts cannot alter it.
globalThis.knugi = (() => {
  const MOST_NODES = 20000, MOST_STYLED = 1500, FAR = 3000;
  const NO_TEXT = 'script, style, noscript, template, title, option, textarea, iframe';
  const MENUS = 'nav, header, footer, aside, dialog, [role=navigation], [role$=dialog], [role=contentinfo]';
  const FOLDS = 'nav, dialog, details, [popover], [aria-modal], [aria-labelledby], [role^=menu], [role$=dialog], ' +
    '[role=navigation], [role=tabpanel], [role=listbox], [role=tooltip]';
  const FOLD_NAMES = new RegExp('menu|nav|drawer|modal|dialog|pop-?up|dropdown|accordion|collaps|toggle|tooltip|' +
    'slide|carousel|swiper|slick|lightbox|off-?canvas|consent|cookie|share|(^|[^a-z])tabs?([^l]|$)|sr-only|screen-reader', 'i');
  const NOTICE_NAMES = /cookie|consent|gdpr|\bage[_-]?(gate|check|verif)/i;
  const CONTROLS = 'button, summary, label, dt, input[type=checkbox], input[type=radio], [role=button], [onclick], ' +
    '[aria-expanded]';
  const STYLES = ['color', 'background-color', 'font-family', 'font-weight', 'display', 'position', 'float',
    'text-align', 'text-decoration-line', 'list-style-type', 'border-top-style', 'border-bottom-style'];
  // Only whether these are set counts, since their values follow from the font's size and the window's.
  const LENGTHS = ['font-size', 'line-height', 'margin-top', 'margin-left', 'padding-top', 'padding-left', 'max-width',
    'background-image'];

  const seen = new Set();
  let unseen = [];

  const parentOf = node => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host ?? null;
  const amountOf = node => node.data.replace(/\s/g, '').length;
  const sum = nodes => nodes.reduce((total, node) => total + amountOf(node), 0);
  const fillsWindow = (width, height) => width * height >= 0.95 * innerWidth * innerHeight;
  const colourOf = text => text.startsWith('rgb') ? [...text.match(/[\d.]+/g).map(Number), 1].slice(0, 4) : null;

  function* withAncestors(element) {
    for (; element; element = parentOf(element)) yield element;
  }

  function allNodes(root = document, found = []) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
    while (walker.nextNode() && found.length < MOST_NODES) {
      found.push(walker.currentNode);
      if (walker.currentNode.shadowRoot) allNodes(walker.currentNode.shadowRoot, found);
    }
    return found;
  }

  const textsIn = nodes => nodes.filter(node => node instanceof Text && amountOf(node) && !parentOf(node).closest(NO_TEXT));
  const outsideLinksIn = nodes => nodes.filter(node =>
    node instanceof HTMLAnchorElement && /^https?:$/.test(node.protocol) && node.hostname !== location.hostname);

  function isOffPage(box) {
    // A page that is written from right to left extends to the left.
    const {direction, writingMode} = getComputedStyle(document.body ?? document.documentElement);
    const left = direction === 'rtl' || writingMode === 'vertical-rl' ? -document.documentElement.scrollWidth : 0;
    return box.right + scrollX < left || box.bottom + scrollY < 0 || box.left + scrollX > screen.width + FAR;
  }

  function hides(element) {
    const style = getComputedStyle(element);
    if (style.display === 'contents') return false;
    if (style.display === 'none' || style.opacity < 0.05) return true;
    if (/^rect\(([01]px,? ?){4}\)/.test(style.clip) || /^inset\((50|100)%\)/.test(style.clipPath)) return true;
    // The root's overflow is the window's, and so is the body's when the root has none.
    const root = document.documentElement, isWindows = element === root ||
      (element === document.body && getComputedStyle(root).overflow === 'visible');
    if (isWindows || style.overflow === 'visible') return false;
    const box = element.getBoundingClientRect();
    return Math.min(box.width, box.height) <= 2;
  }

  // The outermost element that hides this one, or null.
  function hiderOf(element, known) {
    if (!element) return null;
    if (!known.has(element)) known.set(element, hiderOf(parentOf(element), known) ?? (hides(element) ? element : null));
    return known.get(element);
  }

  // Behind text that is positioned or has an image around it, there may be anything.
  function blendsIn(element) {
    const foreground = colourOf(getComputedStyle(element).color);
    const isLike = background => background.slice(0, 3).every((value, n) => Math.abs(value - foreground[n]) < 8);
    if (!foreground) return false;
    for (const each of withAncestors(element)) {
      const style = getComputedStyle(each), background = colourOf(style.backgroundColor);
      if (!background || style.backgroundImage !== 'none' || style.textShadow !== 'none') return false;
      if (background[3] > 0) return !foreground[3] || (background[3] === 1 && isLike(background));
      if (style.position !== 'static' || style.display.endsWith('grid') || style.colorScheme.includes('dark')) return false;
      if (each.querySelector(':scope > :is(video, canvas)')) return false;
    }
    return !foreground[3] || isLike([255, 255, 255]);
  }

  function isInSight(element, box, known) {
    return Math.min(box.width, box.height) > 3 && !isOffPage(box) && !hiderOf(element, known) &&
      getComputedStyle(element).visibility === 'visible';
  }

  function isTextSeen(node, known) {
    const range = new Range(), element = parentOf(node);
    range.selectNode(node);
    return isInSight(element, range.getBoundingClientRect(), known) && !blendsIn(element);
  }

  function isLinkSeen(link, known) {
    const inside = allNodes(link), texts = textsIn(inside);
    const isPicture = element => element.matches('img, svg, video, canvas') ||
      getComputedStyle(element).backgroundImage !== 'none' ||
      ['::before', '::after'].some(part => getComputedStyle(element, part).content !== 'none');
    return texts.some(node => seen.has(node)) || [link, ...inside].some(each =>
      each instanceof Element && (!texts.length || isPicture(each)) && isInSight(each, each.getBoundingClientRect(), known));
  }

  // Whether it is in a menu, a dialog, a tab or the like, or in something that a control opens.
  function canBeOpened(element, known, named) {
    const hider = hiderOf(element, known) ?? element;
    const ancestors = [...withAncestors(element)].filter(each => each !== document.body && each !== document.documentElement);
    if (!ancestors.includes(hider)) return false;
    const near = ancestors.slice(0, ancestors.indexOf(hider) + 3), before = hider.previousElementSibling;
    return ancestors.some(each => each.matches(FOLDS)) ||
      near.some(each => FOLD_NAMES.test(`${each.id} ${each.getAttribute('class')}`)) ||
      near.slice(0, ancestors.indexOf(hider) + 1).some(each => named.has(each.id)) ||
      [before, hider.nextElementSibling].some(each => each?.matches(CONTROLS)) ||
      Boolean(before && (before.matches('a') ? hider.matches('li > *') : getComputedStyle(before).cursor === 'pointer'));
  }

  // The ids that controls name.
  function namedIds(nodes) {
    const naming = /^(aria-controls|for|popovertarget|commandfor|on.*|data-.*(target|toggle|open|modal|trigger|tab).*)$/;
    const values = nodes.flatMap(node => [...node.attributes ?? []])
      .filter(({name, value}) => naming.test(name) || (name === 'href' && value.startsWith('#')));
    return new Set(values.flatMap(({value}) => value.match(/[\w-]+/g) ?? []));
  }

  // Whether it stays in front of the page. A picture at the top, which a visitor can scroll past, does not.
  function staysInFront(element, box) {
    const {position, zIndex} = getComputedStyle(element), root = document.documentElement;
    const isLocked = [root, document.body].some(each => each && getComputedStyle(each).overflowY === 'hidden');
    return position === 'fixed' ||
      (position === 'absolute' && zIndex >= 10 && (isLocked || box.height >= 0.95 * root.scrollHeight));
  }

  // What fills the window in front of most of the page's text.
  function coverOf(texts) {
    const top = document.elementFromPoint(innerWidth / 2, innerHeight / 2);
    return [...withAncestors(top)].findLast(each => {
      const box = each.getBoundingClientRect();
      const fills = fillsWindow(box.width, box.height) && staysInFront(each, box);
      return (fills || each.matches(':modal, [aria-modal=true]')) &&
        sum(texts.filter(node => each.contains(node))) < sum(texts) / 2;
    });
  }

  const isOpaque = style => colourOf(style.backgroundColor)?.[3] >= 0.95 && style.opacity >= 0.95;

  // A loading screen is opaque, and has nothing to press.
  function isLoadingScreen(cover) {
    const style = getComputedStyle(cover);
    return isOpaque(style) && style.cursor !== 'pointer' && !cover.matches(CONTROLS) &&
      !cover.querySelector(`a, iframe, input, ${CONTROLS}`);
  }

  // The same, made of a pseudo-element.
  function hasPseudoCover() {
    const top = document.elementFromPoint(innerWidth / 2, innerHeight / 2);
    return Boolean(top) && ['::before', '::after'].map(part => getComputedStyle(top, part)).some(style =>
      style.content !== 'none' && style.position === 'fixed' && style.visibility === 'visible' && style.zIndex >= 10 &&
      style.transform === 'none' && isOpaque(style) && fillsWindow(parseFloat(style.width), parseFloat(style.height)));
  }

  // A bar along the window's edge is meant to leave the page in sight.
  function isBar(element) {
    const box = element.getBoundingClientRect();
    return /fixed|sticky/.test(getComputedStyle(element).position) && box.height < innerHeight / 3 &&
      Math.min(box.top, innerHeight - box.bottom) < 40;
  }

  function hasConsentNotice(nodes, known) {
    return nodes.some(each => each instanceof Element && each !== document.body && each !== document.documentElement &&
      NOTICE_NAMES.test(`${each.id} ${each.getAttribute('class')}`) && each.querySelector(`a, input, ${CONTROLS}`) &&
      isInSight(each, each.getBoundingClientRect(), known) && ![...withAncestors(each), ...each.children].some(isBar));
  }

  // Bare words that pass ranking on, unlike the buttons of a widget.
  const isPlain = link => link.text.trim() && !link.className && !link.querySelector('img, svg, [class]') &&
    !/nofollow|sponsored|ugc/i.test(link.rel);

  // Adds what is in sight now to what has been. It tells how much text, and how many links, are still out of sight.
  function look() {
    for (const animation of document.getAnimations()) {
      try { animation.finish(); } catch { /* it never ends */ }
    }
    const nodes = allNodes(), texts = textsIn(nodes), links = outsideLinksIn(nodes), known = new Map();
    const cover = coverOf(texts), named = namedIds(nodes), loading = cover && isLoadingScreen(cover) ? cover : null;
    const isCovered = Boolean(loading) || hasPseudoCover();
    for (const node of texts) {
      if (!seen.has(node) && (!isCovered || loading?.contains(node)) && isTextSeen(node, known)) seen.add(node);
    }
    for (const link of links) if (!seen.has(link) && isLinkSeen(link, known)) seen.add(link);
    const isLost = (node, element) => !seen.has(node) && !canBeOpened(element, known, named);
    const shownTargets = new Set(links.filter(link => !isLost(link, link)).map(link => link.href));
    const lostTexts = new Set(texts.filter(node => isCovered ? !seen.has(node) : isLost(node, parentOf(node))));
    const lostLinks = links.filter(link => !shownTargets.has(link.href));
    unseen = [...lostLinks, ...[...lostTexts].map(parentOf)].filter(each => each.getClientRects().length);
    return {
      shown: texts.filter(node => seen.has(node)).map(node => node.data),
      own: texts.filter(node => !lostTexts.has(node) && !parentOf(node).closest(MENUS)).map(node => node.data),
      lostShare: sum([...lostTexts]) / (sum(texts) || 1),
      links: lostLinks.map(link => link.href),
      plainLinks: lostLinks.filter(isPlain).map(link => link.href),
      hasNotice: Boolean(cover && !loading) || hasConsentNotice(nodes, known),
    };
  }

  // Many pages fade their parts in as they come into view.
  function scrollOn(share) {
    unseen[Math.floor(share * unseen.length)]?.scrollIntoView({block: 'center', behavior: 'instant'});
  }

  // It leaves the page without its styles, so it comes last.
  function styles() {
    const elements = allNodes().filter(node => node.checkVisibility?.() && node.style).slice(0, MOST_STYLED);
    const names = [...STYLES, ...LENGTHS], found = new Set();
    const read = () => elements.map(each => getComputedStyle(each)).map(style => names.map(name => style.getPropertyValue(name)));
    const styled = read();
    for (const each of elements) each.style.setProperty('all', 'revert', 'important');
    read().forEach((plain, n) => names.forEach((name, m) => {
      if (plain[m] !== styled[n][m]) found.add(STYLES.includes(name) ? `${name}:${styled[n][m].slice(0, 30)}` : `${elements[n].localName} ${name}`);
    }));
    return [...found];
  }

  function code() {
    const scripts = [...document.scripts].filter(each => /^$|module|script/i.test(each.type));
    const sheets = [...document.querySelectorAll('style')];
    return {
      inlineScripts: scripts.filter(each => !each.src && each.text.trim()).length,
      inlineStyles: sheets.filter(each => each.sheet).length,
      scripts: scripts.slice(0, 200).map(each => each.outerHTML).filter(html => html.length < 3000),
    };
  }

  return {look, scrollOn, styles, code};
})();
