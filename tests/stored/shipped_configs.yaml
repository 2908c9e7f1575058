# For each shipped config, the keys that are fixed for a run and not at their default. Never change a released entry.
bahdanau: {model: {decoder: bahdanau, cell: gru, encoder: {add_embeddings: true}, attention: {score: concat, half_width: 4}, embedding_scale: 4.0, layer_norm: true, dropout: 0.25}}
bahdanau_paper: {model: {decoder: bahdanau, cell: gru, embedding_size: 620, hidden_size: 1000, maxout_size: 500, encoder: {hidden_size: 1000}, attention: {score: concat, size: 1000}, tie_embeddings: none, output_vocabulary: all, dropout: 0.0, init: bahdanau}, optimizer: {name: adadelta}}
base: {model: {encoder: {add_embeddings: true}, attention: {half_width: 4}, embedding_scale: 4.0, layer_norm: true, dropout: 0.25}}
ladder/1_base: {model: {encoder: {direction: forward, add_embeddings: true}, attention: {score: none, half_width: 4}, embedding_scale: 4.0, layer_norm: true, dropout: 0.0}}
ladder/2_reverse: {model: {encoder: {direction: reversed, add_embeddings: true}, attention: {score: none, half_width: 4}, embedding_scale: 4.0, layer_norm: true, dropout: 0.0}}
ladder/3_dropout: {model: {encoder: {direction: reversed, add_embeddings: true}, attention: {score: none, half_width: 4}, embedding_scale: 4.0, layer_norm: true}}
ladder/4_attention: {model: {input_feeding: false, encoder: {direction: reversed, add_embeddings: true}, attention: {score: location, half_width: 4}, embedding_scale: 4.0, layer_norm: true}}
ladder/5_input_feeding: {model: {input_feeding: true, encoder: {direction: reversed, add_embeddings: true}, attention: {score: location, half_width: 4}, embedding_scale: 4.0, layer_norm: true}}
ladder/6_local_p: {model: {input_feeding: true, encoder: {direction: reversed, add_embeddings: true}, attention: {window: local_p, half_width: 4}, embedding_scale: 4.0, layer_norm: true}}
luong_concat: {model: {encoder: {add_embeddings: true}, attention: {score: concat, half_width: 4}, embedding_scale: 4.0, layer_norm: true, dropout: 0.25}}
luong_dot: {model: {encoder: {add_embeddings: true}, attention: {score: dot, half_width: 4}, embedding_scale: 4.0, layer_norm: true, dropout: 0.25}}
luong_general: {model: {encoder: {add_embeddings: true}, attention: {half_width: 4}, embedding_scale: 4.0, layer_norm: true, dropout: 0.25}}
luong_hard: {model: {encoder: {add_embeddings: true}, attention: {window: hard, half_width: 4}, embedding_scale: 4.0, layer_norm: true, dropout: 0.25}}
luong_local_m: {model: {encoder: {add_embeddings: true}, attention: {window: local_m, half_width: 4}, embedding_scale: 4.0, layer_norm: true, dropout: 0.25}}
luong_local_p: {model: {encoder: {add_embeddings: true}, attention: {window: local_p, half_width: 4}, embedding_scale: 4.0, layer_norm: true, dropout: 0.25}}
luong_location: {model: {encoder: {add_embeddings: true}, attention: {score: location, half_width: 4}, embedding_scale: 4.0, layer_norm: true, dropout: 0.25}}
luong_paper: {model: {embedding_size: 1000, hidden_size: 1000, layers: 4, input_feeding: true, encoder: {direction: reversed}, attention: {window: local_p}, tie_embeddings: none, output_vocabulary: all, init: luong}, optimizer: {name: sgd}}
multi30k: {model: {encoder: {add_embeddings: true, self_attention_layers: 1}, attention: {half_width: 4}, embedding_scale: 4.0, layer_norm: true, dropout: 0.3, word_dropout: 0.1, drop_embeddings_by: piece}, training: {subword_sampling: 0.05, subword_sampling_side: source}}
no_attention: {model: {decoder: bahdanau, cell: gru, encoder: {add_embeddings: true}, attention: {score: none, half_width: 4}, embedding_scale: 4.0, layer_norm: true, dropout: 0.25}}
tatoeba_zh_en: {model: {encoder: {add_embeddings: true}, attention: {half_width: 4}, embedding_scale: 4.0, layer_norm: true, dropout: 0.3, word_dropout: 0.05, drop_embeddings_by: piece}, training: {subword_sampling: 0.1, subword_sampling_side: source}}
yardstick: {model: {input_feeding: true, encoder: {hidden_size: 128, add_embeddings: true}, tie_embeddings: all, embedding_scale: 4.0, layer_norm: true}, optimizer: {name: adam}}
yardstick_sampled: {model: {input_feeding: true, encoder: {hidden_size: 128, add_embeddings: true}, tie_embeddings: all, embedding_scale: 4.0, layer_norm: true, drop_embeddings_by: piece}, optimizer: {name: adam}}
