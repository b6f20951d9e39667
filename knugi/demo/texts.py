"""The body text of the sample shop's pages, by path: in Japanese, and in English."""

TEXTS = {
    "": (
        "静岡、宇治、八女の茶園を毎年訪ね、その年いちばんのお茶を少しずつ仕入れています。茶器は、店で毎日使っているものだけを並べました。",
        "Each spring we visit gardens in Shizuoka, Uji and Yame, and buy a little of the year’s best. "
        "The only teaware that we sell is what we use in the shop every day.",
    ),
    "tea/": (
        "迷ったら、まずは煎茶からお試しください。どのお茶もご注文を受けてから袋に詰め、香りの逃げないうちにお届けします。",
        "If in doubt, begin with the sencha. Every tea is packed after you order it, so that it reaches you "
        "before any of its fragrance has had time to fade.",
    ),
    "tea/sencha/": (
        "ふつうの倍の時間をかけて蒸すので、葉が細かく、短い時間でよく出ます。七十度のお湯で四十秒が目安です。",
        "Steamed twice as long as usual, the leaf is fine and gives up its flavour quickly. "
        "Forty seconds in water at seventy degrees is enough for the first cup.",
    ),
    "tea/gyokuro/": (
        "摘む前の二十日間、日差しをさえぎって育てます。人肌より少し熱いお湯で、二分かけてゆっくり淹れてください。",
        "The bushes are kept out of the sun for twenty days before picking. "
        "Use water that is little more than warm, and give it two unhurried minutes.",
    ),
    "tea/matcha/": (
        "一台の石臼から一時間に挽けるのは、この一缶ほどです。開けたあとは冷蔵庫に入れ、ひと月で飲みきってください。",
        "One stone mill takes about an hour to grind a single tin. "
        "Once it is open, keep it in the refrigerator and finish it within a month.",
    ),
    "tea/hojicha/": (
        "一番茶の茎だけを、毎朝店先で焙じています。熱湯でさっと淹れられ、夜の食事のあとにもよく合います。",
        "We roast nothing but first-flush stems, each morning at the front of the shop. "
        "It takes boiling water well, and suits the end of an evening meal.",
    ),
    "tea/genmaicha/": (
        "もち米をきつね色に炒り、番茶と半分ずつ合わせました。お茶漬けにも、夏の水出しにもお使いいただけます。",
        "Glutinous rice is toasted golden and mixed half and half with bancha. "
        "Pour it over rice for supper, or steep it cold overnight in summer.",
    ),
    "tea/wakocha/": (
        "夏に摘んだべにふうきを、ひと晩しおれさせてから発酵させます。砂糖を入れなくても、蜜のような甘さが残ります。",
        "Benifuki leaves are picked in summer and left to wither for a night before they are oxidised. "
        "Even without sugar, a taste of honey lingers.",
    ),
    "teaware/": (
        "どれも小さな工房の手仕事で、色や形がひとつずつ違います。欠けたり割れたりしたときは、修理のご相談も承ります。",
        "All of it is made by hand in small workshops, so no two pieces have quite the same colour or shape. "
        "Ask us about repairs if one is ever chipped.",
    ),
    "teaware/kyusu/": (
        "釉薬をかけない朱泥が渋みをやわらげ、使うほどにつやが増します。洗剤は使わず、お湯ですすいで乾かしてください。",
        "The unglazed red clay softens bitterness, and takes on a sheen over the years. "
        "Rinse it with hot water alone, and leave the lid off while it dries.",
    ),
    "teaware/yunomi/": (
        "光が透けるほど薄く仕上げた、口当たりのよい器です。重ねてしまうことができ、食器洗い機でも洗えます。",
        "The rim is thin enough to let the light through, and pleasant to drink from. "
        "The cups stack neatly in a cupboard, and are safe in a dishwasher.",
    ),
    "teaware/chasen/": (
        "冬のあいだ寒風にさらした一本の竹から、小刀だけで削り出します。使う前に、穂先をお湯にひたしてください。",
        "Each is cut with a knife from one piece of bamboo that has been dried in the winter wind. "
        "Soak the tines in warm water before you begin to whisk.",
    ),
    "teaware/caddy/": (
        "山桜の樹皮を何枚も貼り重ね、木賊で磨き上げました。百五十グラムの茶葉が入り、手でなでるほど色が深まります。",
        "Layers of wild cherry bark are glued together and polished with horsetail. "
        "It holds 150 grams of leaf, and its colour deepens the more it is handled.",
    ),
    "brewing/": (
        "お湯は一度しっかり沸かし、湯のみに移して冷まします。最後の一滴まで注ぎきると、二煎目もおいしくいただけます。",
        "Bring the water to a full boil, and then let it cool in the cups. "
        "Pour out the very last drop, and the second infusion will be as good as the first.",
    ),
    "shipping/": (
        "正午までのご注文は、その日のうちに発送します。封を開けていない品は、到着から十四日以内なら返品を承ります。",
        "Orders that are placed before noon leave the shop on the same day. "
        "Anything that is still unopened may be returned within fourteen days of its arrival.",
    ),
}
